/* Names the files of other programs that can preload the library. Each function returns path, which is empty
 * if the name is too long or the user has no home. */
#pragma once

#include <limits.h>

#define PLACE_CRON_VARIABLES "/etc/regul/cron.env"

const char *place_in_root(char path[PATH_MAX], const char *name);        /* name starts with '/' */
const char *place_in_home(char path[PATH_MAX], const char *name);        /* name is relative */
const char *place_in_user_config(char path[PATH_MAX], const char *name); /* follows XDG_CONFIG_HOME */

/* The PAM configuration of Debian's cron, or that of cronie if it is installed. */
const char *place_of_cron_pam(char path[PATH_MAX]);

/* The file name of the user's shell, such as "bash". */
const char *place_user_shell(void);
