/* PAPI's presets, each as a weighted sum of native events. */
#pragma once

#include "calib/native.h"

#define LAB_MAX_TERMS 12

struct lab_term {
    struct calib_code code;
    double weight;
};

/* Returns the number of terms. It is 0 if this CPU lacks the preset, and -1 if no preset has that name. */
int lab_preset_find(const char *name, struct lab_term terms[static LAB_MAX_TERMS]);

/* Visits every preset, whether this CPU has it or not. */
void lab_preset_list(calib_native_visitor *visit, void *context);

/* Sets the weights from PAPI's derivation type and postfix formula, such as "N0|N1|4|*|+|". Returns false if
 * the formula is not a weighted sum. */
bool lab_preset_weigh(const char *derivation, const char *postfix, struct lab_term *terms, int count);
