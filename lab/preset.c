#include "lab/preset.h"

#include <ctype.h>
#include <math.h>
#include <papi.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libregul/counters/papi_event.h"

#define STACK_SIZE 32

static double apply(char operation, double left, double right)
{
    return operation == '+'   ? left + right
           : operation == '-' ? left - right
           : operation == '*' ? left * right
           : operation == '/' ? left / right
                              : NAN;
}

/* Evaluates the formula with base + 1 for term number raised and base for the others. NAN if malformed. */
static double evaluate(const char *postfix, int count, double base, int raised)
{
    double stack[STACK_SIZE];
    int depth = 0;
    for (const char *at = postfix; *(at += strspn(at, "|")); at += strcspn(at, "|")) {
        if (depth == STACK_SIZE)
            return NAN;
        if (*at == 'N') {
            long term = strtol(at + 1, NULL, 10);
            stack[depth++] = term < count ? base + (term == raised) : NAN;
        } else if (isdigit((unsigned char)*at)) {
            stack[depth++] = strtod(at, NULL);
        } else if (--depth >= 1) {
            stack[depth - 1] = apply(*at, stack[depth - 1], stack[depth]);
        } else {
            return NAN;
        }
    }
    return depth == 1 ? stack[0] : NAN;
}

bool lab_preset_weigh(const char *derivation, const char *postfix, struct lab_term *terms, int count)
{
    double sum = 0, later_weight = strcmp(derivation, "DERIVED_ADD") == 0    ? 1
                                   : strcmp(derivation, "DERIVED_SUB") == 0  ? -1
                                   : strcmp(derivation, "DERIVED_CMPD") == 0 ? 0
                                   : strcmp(derivation, "NOT_DERIVED") == 0  ? 0
                                                                             : NAN;
    for (int i = 0; i < count; i++) {
        terms[i].weight = *postfix ? evaluate(postfix, count, 0, i) : i == 0 ? 1 : later_weight;
        sum += terms[i].weight;
    }
    return *postfix ? fabs(evaluate(postfix, count, 1000, -1) - 1000 * sum) < 1e-6 : !isnan(later_weight);
}

static int encode_terms(const PAPI_event_info_t *info, struct lab_term terms[static LAB_MAX_TERMS])
{
    int count = (int)info->count;
    if (count > LAB_MAX_TERMS || !lab_preset_weigh(info->derived, info->postfix, terms, count))
        return 0;
    for (int i = 0; i < count; i++)
        if (!calib_native_encode(info->name[i], &terms[i].code))
            return 0;
    return count;
}

int lab_preset_find(const char *name, struct lab_term terms[static LAB_MAX_TERMS])
{
    PAPI_event_info_t info;
    if (strncasecmp(name, "PAPI_", strlen("PAPI_")) != 0) /* avoids loading PAPI */
        return -1;
    for (int index = 0; index < PAPI_MAX_PRESET_EVENTS; index++)
        if (regul_papi_preset(index, &info) && strcasecmp(info.symbol, name) == 0)
            return encode_terms(&info, terms);
    return -1;
}

void lab_preset_list(calib_native_visitor *visit, void *context)
{
    PAPI_event_info_t info;
    for (int index = 0; index < PAPI_MAX_PRESET_EVENTS; index++)
        if (regul_papi_preset(index, &info))
            visit(context, info.symbol, info.long_descr);
}
