#include "libregul/sys/pmu.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/paths.h"
#include "libregul/base/util.h"

void regul_sysfs_root(char *path, size_t size)
{
    snprintf(path, size, "%s/sys", regul_root());
    if (access(path, F_OK) < 0)
        snprintf(path, size, "/sys");
}

__attribute__((format(printf, 3, 0))) static bool read_named(char *text, size_t size, const char *format,
                                                             va_list arguments)
{
    char path[2 * PATH_MAX];
    regul_sysfs_root(path, PATH_MAX);
    char *end = strchr(path, '\0');
    *end++ = '/';
    vsnprintf(end, PATH_MAX, format, arguments);
    ssize_t length = regul_read_file(path, text, size);
    if (length > 0 && text[length - 1] == '\n')
        text[length - 1] = '\0';
    return length >= 0;
}

bool regul_sysfs_read(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool found = read_named(text, size, format, arguments);
    va_end(arguments);
    return found;
}

bool regul_procfs_read(char *text, size_t size, const char *name)
{
    char path[512];
    const char *root = regul_root();
    if (*root && snprintf(path, sizeof path, "%s/proc/%s", root, name) < (int)sizeof path &&
        regul_read_file(path, text, size) >= 0)
        return true;
    snprintf(path, sizeof path, "/proc/%s", name);
    return regul_read_file(path, text, size) >= 0;
}

static bool parse_list(const char *text, cpu_set_t *set)
{
    CPU_ZERO(set);
    while (isdigit((unsigned char)*text)) {
        char *rest;
        unsigned long first = strtoul(text, &rest, 10), last = first;
        if (*rest == '-')
            last = strtoul(rest + 1, &rest, 10);
        for (; first <= last && first < CPU_SETSIZE; first++)
            CPU_SET(first, set);
        text = rest + (*rest == ',');
    }
    return !*text;
}

bool regul_sysfs_list(cpu_set_t *set, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    bool found = read_named(text, sizeof text, format, arguments);
    va_end(arguments);
    return parse_list(text, set) && found;
}

DIR *regul_pmu_list(void)
{
    char path[PATH_MAX + sizeof REGUL_PMU_FOLDER + 1];
    regul_sysfs_root(path, PATH_MAX);
    memcpy(strchr(path, '\0'), "/" REGUL_PMU_FOLDER, sizeof REGUL_PMU_FOLDER + 1);
    return opendir(path);
}

bool regul_pmu_attr(const char *pmu, struct perf_event_attr *attr)
{
    char text[32];
    if (!regul_sysfs_read(text, sizeof text, REGUL_PMU_FOLDER "/%s/type", pmu) ||
        !isdigit((unsigned char)text[0]))
        return false;
    *attr = (struct perf_event_attr){.size = sizeof *attr, .type = strtoul(text, NULL, 10)};
    return true;
}

static __u64 *find_field(struct perf_event_attr *attr, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* A format such as "config:0-7,32-35" takes the value's bits from the lowest up. */
static bool apply_term(const char *pmu, const char *name, uint64_t value, struct perf_event_attr *attr)
{
    char format[128], *list = format;
    cpu_set_t bits;
    if (!regul_sysfs_read(format, sizeof format, REGUL_PMU_FOLDER "/%s/format/%s", pmu, name))
        snprintf(format, sizeof format, "%.16s:0-63", name);
    __u64 *field = find_field(attr, strsep(&list, ":"));
    if (!field || !list || !parse_list(list, &bits))
        return false;
    for (int bit = 0; bit < 64; bit++)
        if (CPU_ISSET(bit, &bits)) {
            *field = (*field & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
            value >>= 1;
        }
    return value == 0;
}

bool regul_pmu_terms(const char *pmu, const char *terms, struct perf_event_attr *attr)
{
    char copy[256], *rest = copy;
    if (snprintf(copy, sizeof copy, "%s", terms) >= (int)sizeof copy)
        return false;
    for (char *term; (term = strsep(&rest, ","));) {
        char *name = strsep(&term, "="), *end = NULL;
        uint64_t value = term ? strtoull(term, &end, 0) : 1;
        if ((term && (end == term || *end)) || !apply_term(pmu, name, value, attr))
            return false;
    }
    return true;
}

bool regul_pmu_event(const char *pmu, const char *event, struct perf_event_attr *attr)
{
    char terms[256];
    return regul_sysfs_read(terms, sizeof terms, REGUL_PMU_FOLDER "/%s/events/%s", pmu, event) &&
           regul_pmu_attr(pmu, attr) && regul_pmu_terms(pmu, terms, attr);
}

void regul_pmu_cpus(const char *pmu, cpu_set_t *cpus)
{
    if (!regul_sysfs_list(cpus, REGUL_PMU_FOLDER "/%s/cpus", pmu) &&
        !regul_sysfs_list(cpus, REGUL_PMU_FOLDER "/%s/cpumask", pmu) &&
        !regul_sysfs_list(cpus, "devices/system/cpu/online"))
        for (long cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu-- > 0;)
            CPU_SET(cpu, cpus);
}
