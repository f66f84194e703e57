/* Handles the requests on the queue's socket, in the main thread. A request acts with the credentials that
 * the kernel reports for the socket, whatever the request itself says. */
#pragma once

#include "daemon/exchange.h"

/* Appends the next piece of the reply. Sets *changed if other clients that wait should check again. */
enum progress handle_request(struct exchange *exchange, bool *changed);

/* The handlers that have files of their own. */
enum progress handle_submit(struct exchange *exchange, const struct regul_submit *submit);
enum progress handle_status(struct exchange *exchange);
