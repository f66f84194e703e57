#include "cli/doctor/finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "libregul/base/message.h"

void finding_append(struct doctor_finding *finding, const char *format, ...)
{
    size_t used = strlen(finding->summary);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->summary + used, sizeof finding->summary - used, format, arguments);
    va_end(arguments);
}

void finding_advise(struct doctor_finding *finding, enum doctor_status status, const char *advice)
{
    if (status > finding->status || !finding->advice) {
        finding->status = status;
        finding->advice = advice;
    }
}

void finding_set_fact(struct doctor_finding *finding, const char *name, json_t *value)
{
    json_object_set_new(finding->facts, name, value);
}

json_t *finding_text_or_null(char *text)
{
    return *text ? json_string(regul_printable(text)) : json_null();
}
