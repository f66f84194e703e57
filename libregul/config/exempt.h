/* The [exempt] section of regul.conf: which programs, users and regions regul must leave alone. */
#ifndef REGUL_CONFIG_EXEMPT_H
#define REGUL_CONFIG_EXEMPT_H

/* Takes one line of the section. Returns NULL, or what is wrong with it. config.h has the questions. */
const char *regul_exempt_add(const char *key, const char *value);

void regul_exempt_forget(void);

#endif
