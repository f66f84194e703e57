/* Writes and removes the files that make logins preload the library. regul is enabled while login.sh exists.
 * The profile hooks that source it do nothing if it is missing, and it does nothing if the library is
 * missing, so a partial installation cannot break a login. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "cli/switch/words.h"
#include "libregul/config/config.h"

#define LOGIN_SYSTEM_HOOK "/etc/profile.d/regul.sh"
#define LOGIN_STARTED_BY REGUL_STARTED_BY_VARIABLE "=login"
#define LOGIN_HOOK_BYTES (2 * WORDS_QUOTED_BYTES + 32)

enum login_scope {
    LOGIN_SYSTEM,
    LOGIN_USER,
};

/* Each returns false after a message. Both are idempotent. */
bool login_enable(enum login_scope scope, const char *library);
bool login_disable(enum login_scope scope);

bool login_is_enabled(enum login_scope scope);
bool login_user_opted_out(void);

/* Writes the path of login.sh. Returns false after a message. */
bool login_locate_script(char script[PATH_MAX], enum login_scope scope);

/* Writes the line of shell that sources the script if it exists. Returns line. */
const char *login_hook(char line[LOGIN_HOOK_BYTES], const char *script);

/* Writes the path of the library that a login.sh preloads, or "" if the script is gone. */
void login_read_library(char library[PATH_MAX], const char *script);
