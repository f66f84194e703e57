/* A report as a .cubex file of Cube 4, which docs/cube.md describes. */
#pragma once

#include <jansson.h>

#include "report/output/tar.h"

/* Adds the file's members to tar. The report must have been made with values, and have a process. */
void cubex_write(struct tar *tar, const json_t *report);
