/* Checks the library before logins are made to preload it. Each exits after a message on failure. */
#pragma once

/* Checks that it loads, that it is regul's, and that a shell preloaded with it starts and prints nothing. */
void library_check_works(const char *path);

/* Checks that every user can read it, and that only root or the caller can replace it. Only the part of the
 * path below REGUL_ROOT is checked. */
void library_check_permissions(const char *path);
