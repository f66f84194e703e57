/* Moves the usage that the scheduler has counted into the history, and answers 'regul usage'. Main thread
 * only. */
#pragma once

#include "daemon/exchange.h"

/* If the queue cannot be written, the usage stays in memory until the next call. */
void usage_save(void);

enum progress usage_handle(struct exchange *exchange, const struct regul_request *request);
