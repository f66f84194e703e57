#include "libregul/config/config.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/paths.h"
#include "libregul/config/ini.h"

#define MAX_SETTINGS 32
#define VALUE_BYTES 64

/* One file's [run] section, in the order of regul_setting_table. */
struct layer {
    char values[MAX_SETTINGS][VALUE_BYTES];
    struct regul_settings parsed;
    char problem[128];
};

/* The paths are kept, because the program may change its environment while another thread asks. */
static struct {
    bool in_effect;
    char *system_on, *user_on, *user_off;
} switches;

static const char *parse_setting(struct layer *layer, const char *key, const char *value)
{
    for (int i = 0; i < MAX_SETTINGS && regul_setting_table[i].option; i++) {
        const struct regul_setting *setting = &regul_setting_table[i];
        if (strcmp(key, setting->option) != 0)
            continue;
        if (strlen(value) >= VALUE_BYTES || !setting->parse(&layer->parsed, value)) {
            snprintf(layer->problem, sizeof layer->problem, "expected %s", setting->expected);
            return layer->problem;
        }
        snprintf(layer->values[i], VALUE_BYTES, "%s", value);
        return regul_settings_conflict(&layer->parsed);
    }
    return "no such setting; 'regul run --help' lists them";
}

static const char *parse_line(void *layer, const char *section, const char *key, const char *value)
{
    if (strcmp(section, "run") == 0)
        return parse_setting(layer, key, value);
    if (strcmp(section, "exempt") == 0)
        return regul_exempt_add(key, value);
    if (strcmp(section, "daemon") == 0)
        return NULL;
    if (!section[0] && strcmp(key, "version") == 0)
        return strcmp(value, "1") == 0 ? NULL : "this release reads version 1";
    return "expected [run], [exempt] or [daemon] as the heading above it";
}

const char *regul_config_check_line(const char *section, const char *key, const char *value)
{
    static struct layer layer; /* the result may point into it */
    layer.parsed = regul_default_settings;
    const char *problem = parse_line(&layer, section, key, value);
    regul_exempt_forget();
    return problem;
}

static int read_layer(struct layer *layer, enum regul_folder folder, char *error, size_t size)
{
    char path[PATH_MAX];
    /* After su, HOME may be a folder that this user cannot enter. */
    if (regul_path(path, sizeof path, folder, REGUL_CONFIG_FILE) < 0 ||
        (folder == REGUL_USER_CONFIG && access(path, F_OK) < 0))
        return 0;
    int result = regul_ini_read(path, parse_line, layer, error, size);
    return result == -ENOENT ? 0 : result;
}

static bool apply(struct regul_settings *settings, const struct regul_setting *setting, const char *value)
{
    struct regul_settings changed = *settings;
    if (!value[0] || !setting->parse(&changed, value) || regul_settings_conflict(&changed))
        return false;
    *settings = changed;
    return true;
}

static bool exists(const char *path)
{
    return path && access(path, F_OK) == 0;
}

static bool switched_on(void)
{
    return exists(switches.user_on) || (exists(switches.system_on) && !exists(switches.user_off));
}

static void remember_path(char **kept, enum regul_folder folder, const char *name)
{
    char path[PATH_MAX];
    free(*kept);
    *kept = regul_path(path, sizeof path, folder, name) == 0 ? strdup(path) : NULL;
}

/* Returns whether the library was preloaded by the switch, and not by 'regul run' or by hand. */
static bool read_switch(void)
{
    remember_path(&switches.system_on, REGUL_SYSTEM_CONFIG, REGUL_LOGIN_FILE);
    remember_path(&switches.user_on, REGUL_USER_CONFIG, REGUL_LOGIN_FILE);
    remember_path(&switches.user_off, REGUL_USER_CONFIG, REGUL_OFF_FILE);
    const char *starter = getenv(REGUL_STARTED_BY_VARIABLE);
    switches.in_effect = (starter && strcmp(starter, "login") == 0) || switched_on();
    return switches.in_effect && !(starter && strcmp(starter, "run") == 0);
}

int regul_config_load(struct regul_settings *settings, char *error, size_t size)
{
    bool by_switch = read_switch();
    struct layer layers[2] = {{.parsed = regul_default_settings}, {.parsed = regul_default_settings}};
    *settings = regul_default_settings;
    regul_exempt_forget();
    int result = regul_settings_from_environment(settings, error, size);
    if (result == 0)
        result = read_layer(&layers[0], REGUL_USER_CONFIG, error, size);
    if (result == 0)
        result = read_layer(&layers[1], REGUL_SYSTEM_CONFIG, error, size);
    if (result < 0)
        return result;
    if (regul_settings_conflict(settings)) {
        snprintf(error, size, "%s", regul_settings_conflict(settings));
        return -EINVAL;
    }
    const struct regul_setting *fold = NULL; /* the --fold setting, if nothing has set it */
    bool chosen[MAX_SETTINGS] = {0};
    for (int layer = 0; layer < 2; layer++) {
        for (int i = 0; i < MAX_SETTINGS && regul_setting_table[i].option; i++) {
            const struct regul_setting *setting = &regul_setting_table[i];
            chosen[i] = chosen[i] || regul_variable(setting->variable) ||
                        apply(settings, setting, layers[layer].values[i]);
            if (strcmp(setting->option, "fold") == 0)
                fold = chosen[i] ? NULL : setting;
        }
    }
    if (by_switch && fold)
        apply(settings, fold, "turns");
    return 0;
}

bool regul_config_disabled(void)
{
    int saved_errno = errno;
    bool disabled = switches.in_effect && !switched_on();
    errno = saved_errno;
    return disabled;
}
