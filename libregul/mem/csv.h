/* Writes memory samples as CSV. */
#pragma once

#include "libregul/include/regul_mem.h"

/* Writes a heading and a row for each sample. Returns 0 or -errno, and leaves fd open. */
int regul_samples_write(int fd, const struct regul_mem_sample *samples, size_t count);
