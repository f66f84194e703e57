/* Writes the model file that libregul/store/model_file.h reads. */
#pragma once

#include "libregul/policy/model.h"

/* Replaces the file with the model and this machine's fingerprint. Returns 0 or -errno. */
int calib_store_model(const char *path, const struct regul_model *model);
