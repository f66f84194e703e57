/* Writes anchor.xml, the member of a .cubex file that defines its metrics, call tree and system. */
#pragma once

#include "report/output/cubex_layout.h"

void cubex_write_anchor(FILE *out, const struct cubex_layout *layout, const json_t *report);
