/* What the administrator and the user have set outside the command line: regul.conf, the system's and then
 * the user's, and the switch that 'regul enable' and 'regul disable' throw. It prints nothing. */
#ifndef REGUL_CONFIG_CONFIG_H
#define REGUL_CONFIG_CONFIG_H

#include "libregul/config/exempt.h"
#include "libregul/config/settings.h"

/* The files in a configuration folder. */
#define REGUL_CONFIG_FILE "regul.conf"
#define REGUL_LOGIN_FILE "login.sh" /* while it exists, regul is enabled */
#define REGUL_OFF_FILE "off"        /* the user's refusal of the system's switch */

/* Tells the library who preloaded it: "login" or "run". It is unset with a plain LD_PRELOAD. */
#define REGUL_STARTED_BY_VARIABLE "REGUL_STARTED_BY"

/* Fills in the settings from the variables, the user's file, the system's, and the defaults, in that order of
 * rank. A value that conflicts with one of higher rank is passed over. Call it at the first region, before
 * the functions below. Returns 0, or -errno with a line in error; the program should then run unregulated,
 * since the mistake may have cost an exemption. */
int regul_config_load(struct regul_settings *settings, char *error, size_t size);

/* Whether 'regul disable' applies to this process now. It costs at most three access(2) calls, and none for a
 * program that started outside the switch's reach. Any thread may call it. It keeps errno. */
bool regul_config_disabled(void);

#endif
