/* Writes the model. */
#ifndef REGUL_CALIB_STORE_H
#define REGUL_CALIB_STORE_H

#include "libregul/policy/model.h"

/* Stores a model with this machine's fingerprint, as libregul/store/model_file.h reads it. Returns 0 or
 * -errno. */
int calib_store_model(const char *path, const struct regul_model *model);

#endif
