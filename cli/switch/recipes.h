/* Prints the lines that extend the switch to systemd services, cron jobs and ssh commands. */
#pragma once

#include "cli/switch/login.h"

/* Changes no file. Exits after a message if the lines cannot hold a path. */
void recipes_print(enum login_scope scope, const char *library);
