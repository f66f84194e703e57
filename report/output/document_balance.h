/* What the ranks of a whole launch have lent each other, for the report. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Adds up the "balance" in a list of the ranks' records. Returns JSON's null if no rank was balanced. */
json_t *document_balance(const json_t *ranks, int64_t elapsed_ns);
