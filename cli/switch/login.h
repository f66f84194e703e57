/* Writes and removes the files that make logins preload the library. regul is enabled while login.sh exists.
 * The profile hooks that source it do nothing if it is missing, and it does nothing if the library is
 * missing, so a partial installation cannot break a login. */
#pragma once

#include <stdbool.h>

enum login_scope {
    LOGIN_SYSTEM,
    LOGIN_USER,
};

/* Each returns false after a message. Both are idempotent. */
bool login_enable(enum login_scope scope, const char *library);
bool login_disable(enum login_scope scope);

bool login_is_enabled(enum login_scope scope);
