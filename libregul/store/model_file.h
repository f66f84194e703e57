/* Reads the stored model, whose format is in docs/calibration.md. Jansson is loaded only if a file exists. */
#pragma once

#include <limits.h>

#include "libregul/policy/model.h"

#define REGUL_MODEL_FILE "model.json"
#define REGUL_MODEL_FORMAT "regul-model"
#define REGUL_MODEL_VERSION 1 /* raise it only if an older reader would go wrong, not for new fields */

/* Identifies the machine. It does not change with the affinity mask, the kernel or the host name. */
struct regul_fingerprint {
    char cpu[128]; /* the marketing name */
    char id[96];   /* vendor, family and model, as in "GenuineIntel-6-85", or Arm's implementer and part */
    int cpus;
};

/* The keys of the costs in the file, by enum regul_way. */
extern const char *const regul_model_cost_names[REGUL_WAY_COUNT];

void regul_fingerprint_read(struct regul_fingerprint *fingerprint);

struct regul_model_search {
    char path[PATH_MAX];          /* of the model that was read, or "" */
    char problem[PATH_MAX + 320]; /* names the first file that was rejected and why, or "" */
};

/* Reads the user's model, or else the system's. Returns whether it has one. */
bool regul_model_find(struct regul_model *model, struct regul_model_search *search);

/* The user's model, or else the system's, or NULL. The first call loads it, and unless quiet warns once about
 * a file that is damaged, newer or from another machine. Any thread may call it. */
const struct regul_model *regul_model_get(bool quiet);
