#include "libregul/config/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libregul/base/util.h"

const struct regul_settings regul_default_settings = {.min_gain = 0.4, .max_slowdown_percent = -1};

/* strtod would follow the locale of the program that the library lives in. Returns the rest, or NULL. */
static const char *read_decimal(const char *text, double *value)
{
    double digits = 0, scale = 1;
    int count = 0;
    for (bool fraction = false;; text++) {
        if (*text == '.' && !fraction) {
            fraction = true;
        } else if (*text >= '0' && *text <= '9') {
            digits = digits * 10 + (*text - '0');
            scale *= fraction ? 10 : 1;
            count++;
        } else {
            break;
        }
    }
    *value = digits / scale;
    return count > 0 && count <= 30 ? text : NULL;
}

bool regul_parse_decimal(const char *text, double *value)
{
    const char *rest = read_decimal(text, value);
    return rest && !*rest;
}

static int find_word(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(text, words[i]) == 0)
            return (int)i;
    return -1;
}

bool regul_parse_switch(const char *text, bool *value)
{
    static const char *const words[] = {"0", "1", "no", "yes", "false", "true", "off", "on"};
    int found = find_word(text, words, REGUL_COUNT(words));
    *value = found % 2 == 1;
    return found >= 0;
}

static bool parse_cores(struct regul_settings *settings, const char *text)
{
    double cores;
    if (!regul_parse_decimal(text, &cores) || strchr(text, '.') || cores < 1 || cores > REGUL_MAX_CORES)
        return false;
    settings->cores = (int)cores;
    return true;
}

static bool parse_fold(struct regul_settings *settings, const char *text)
{
    static const char *const words[] = {"auto", "turns", "carry"};
    int found = find_word(text, words, REGUL_COUNT(words));
    settings->fold = MAX(found, 0);
    return found >= 0;
}

static bool parse_estimator(struct regul_settings *settings, const char *text)
{
    static const char *const words[] = {"auto", "model", "probe"};
    int found = find_word(text, words, REGUL_COUNT(words));
    settings->estimator = MAX(found, 0);
    return found >= 0;
}

static bool parse_min_gain(struct regul_settings *settings, const char *text)
{
    return regul_parse_decimal(text, &settings->min_gain) && settings->min_gain <= 1;
}

static bool parse_max_slowdown(struct regul_settings *settings, const char *text)
{
    const char *rest = read_decimal(text, &settings->max_slowdown_percent);
    return rest && (!*rest || strcmp(rest, "%") == 0);
}

static bool parse_observe(struct regul_settings *settings, const char *text)
{
    return regul_parse_switch(text, &settings->observe);
}

static bool parse_shrink(struct regul_settings *settings, const char *text)
{
    return regul_parse_switch(text, &settings->shrink);
}

static bool parse_quiet(struct regul_settings *settings, const char *text)
{
    return regul_parse_switch(text, &settings->quiet);
}

/* For a switch that is on by default, and so is stored as its opposite. */
static bool parse_inverted_switch(const char *text, bool *off)
{
    bool on;
    bool valid = regul_parse_switch(text, &on);
    *off = !on;
    return valid;
}

static bool parse_remember(struct regul_settings *settings, const char *text)
{
    return parse_inverted_switch(text, &settings->forget);
}

static bool parse_balance(struct regul_settings *settings, const char *text)
{
    return parse_inverted_switch(text, &settings->unbalanced);
}

static bool parse_fit(struct regul_settings *settings, const char *text)
{
    return regul_parse_switch(text, &settings->fit);
}

const struct regul_setting regul_setting_table[] = {
    {"cores", "REGUL_CORES", "K", "a whole number from 1 to 1024", "run every region on K cores",
     parse_cores},
    {"fold", "REGUL_FOLD", "WAY", "auto, turns or carry", "how to fold: auto, turns or carry", parse_fold},
    {"estimator", "REGUL_ESTIMATOR", "NAME", "auto, model or probe",
     "how to estimate speedups: auto, model or probe", parse_estimator},
    {"min-gain", "REGUL_MIN_GAIN", "G", "a number from 0 to 1, such as 0.4",
     "while others wait, give up a core that adds < G (0.4)", parse_min_gain},
    {"max-slowdown", "REGUL_MAX_SLOWDOWN", "PERCENT", "a percentage, such as 10",
     "the most time that giving up cores may add", parse_max_slowdown},
    {"observe", "REGUL_OBSERVE", NULL, "1 or 0", "measure, and change nothing", parse_observe},
    {"shrink", "REGUL_SHRINK", NULL, "1 or 0", "make teams smaller; this can change answers", parse_shrink},
    {"fit", "REGUL_FIT", NULL, "1 or 0", "fit the default team to a CPU quota or to Slurm", parse_fit},
    {"balance", "REGUL_BALANCE", NULL, "1 or 0", "let waiting MPI ranks lend cores (the default)",
     parse_balance},
    {"quiet", "REGUL_QUIET", NULL, "1 or 0", "print no summary and no warnings", parse_quiet},
    {"remember", "REGUL_REMEMBER", NULL, "1 or 0", "start from what earlier runs learnt (the default)",
     parse_remember},
    {0},
};

const char *regul_variable(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

int regul_settings_from_environment(struct regul_settings *settings, char *error, size_t size)
{
    for (const struct regul_setting *setting = regul_setting_table; setting->option; setting++) {
        const char *text = regul_variable(setting->variable);
        if (text && !setting->parse(settings, text)) {
            snprintf(error, size, "%s is '%.40s': expected %s", setting->variable, text, setting->expected);
            return -EINVAL;
        }
    }
    settings->record = regul_variable(REGUL_OUT_VARIABLE) || regul_variable(REGUL_RUN_VARIABLE);
    return 0;
}

const char *regul_settings_conflict(const struct regul_settings *settings)
{
    if (settings->observe && (settings->cores || settings->shrink))
        return "--observe changes nothing, so it cannot go with --cores or --shrink";
    if (settings->shrink && settings->fold != REGUL_FOLD_AUTO)
        return "--shrink replaces folding, so it cannot go with --fold";
    return NULL;
}
