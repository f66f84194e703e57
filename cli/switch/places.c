#include "cli/switch/places.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/paths.h"

static const char *join(char path[PATH_MAX], const char *folder, const char *separator, const char *name)
{
    if (!folder || snprintf(path, PATH_MAX, "%s%s%s", folder, separator, name) >= PATH_MAX)
        path[0] = '\0';
    return path;
}

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

const char *place_in_root(char path[PATH_MAX], const char *name)
{
    return join(path, regul_root(), "", name);
}

const char *place_in_home(char path[PATH_MAX], const char *name)
{
    return join(path, absolute_variable("HOME"), "/", name);
}

const char *place_in_user_config(char path[PATH_MAX], const char *name)
{
    const char *folder = absolute_variable("XDG_CONFIG_HOME");
    return folder ? join(path, folder, "/", name) : join(path, absolute_variable("HOME"), "/.config/", name);
}

const char *place_of_cron_pam(char path[PATH_MAX])
{
    return access(place_in_root(path, "/etc/pam.d/crond"), F_OK) == 0
               ? path
               : place_in_root(path, "/etc/pam.d/cron");
}

const char *place_user_shell(void)
{
    const char *shell = absolute_variable("SHELL");
    const struct passwd *user = shell ? NULL : getpwuid(getuid());
    return basename(shell ? shell : user ? user->pw_shell : "sh");
}
