/* Combines the REGUL_* variables with the user's and the system's regul.conf, and reads the on/off switch
 * that 'regul enable' and 'regul disable' set. It prints nothing. */
#pragma once

#include "libregul/config/exempt.h"
#include "libregul/config/settings.h"

/* The files in a configuration folder. */
#define REGUL_CONFIG_FILE "regul.conf"
#define REGUL_LOGIN_FILE "login.sh" /* while it exists, regul is enabled */
#define REGUL_OFF_FILE "off"        /* the user opts out of the system's 'regul enable' */

/* Tells the library who preloaded it: "login" or "run". It is unset with a plain LD_PRELOAD. */
#define REGUL_STARTED_BY_VARIABLE "REGUL_STARTED_BY"

/* Fills in the settings. Variables take precedence, then the user's file, the system's, and the defaults. A
 * value that conflicts with one of higher precedence is ignored. Call it before the functions below and in
 * exempt.h. Returns 0, or -errno with a message in error. The program should then run unregulated, because
 * the faulty line may have been an exemption. */
int regul_config_load(struct regul_settings *settings, char *error, size_t size);

/* Returns what regul_config_load would find wrong with one line, or NULL. It forgets the exemptions. */
const char *regul_config_check_line(const char *section, const char *key, const char *value);

/* Whether 'regul disable' applies to this process now. It costs at most three access(2) calls, and none if
 * the switch was off and no login preloaded the library. Any thread may call it. It preserves errno. */
bool regul_config_disabled(void);
