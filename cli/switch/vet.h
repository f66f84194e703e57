/* Checks the library before logins are made to preload it. Each returns false after a message. */
#ifndef REGUL_CLI_SWITCH_VET_H
#define REGUL_CLI_SWITCH_VET_H

#include <stdbool.h>

/* It loads, it is regul's, and a shell starts with it and says nothing. */
bool vet_library_works(const char *path);

/* Everyone can read it, and nobody but the administrator can replace it. Only what lies below REGUL_ROOT is
 * looked at. */
bool vet_library_is_shared_safely(const char *path);

#endif
