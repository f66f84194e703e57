/* Writes the model, and any other file that must never be seen half written. */
#ifndef REGUL_CALIB_STORE_H
#define REGUL_CALIB_STORE_H

#include "libregul/model.h"

/* All return 0 or -errno. */

/* Whether a file could be put at path. It changes nothing. */
int calib_can_replace(const char *path);

/* Puts text at path, or leaves what was there whole. A link is followed, and a pipe or device is written to.
 */
int calib_replace_file(const char *path, const char *text);

/* Stores a model with this machine's fingerprint, as libregul/model_file.h reads it. */
int calib_store_model(const char *path, const struct regul_model *model);

#endif
