/* The files by which logins preload the library. The switch is one file, login.sh. The hooks that read it do
 * nothing once it is gone, and it does nothing once the library is gone, so no state breaks a login. */
#ifndef REGUL_CLI_SWITCH_LOGIN_H
#define REGUL_CLI_SWITCH_LOGIN_H

#include <stdbool.h>

enum login_scope {
    LOGIN_SYSTEM,
    LOGIN_USER,
};

/* Each returns false after a message. Calling one twice does no harm. */
bool login_enable(enum login_scope scope, const char *library);
bool login_disable(enum login_scope scope);

bool login_is_enabled(enum login_scope scope);

#endif
