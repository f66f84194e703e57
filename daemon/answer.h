/* Carries out the commands' requests. Whatever a request says, it acts only for the socket's credentials. */
#ifndef REGUL_DAEMON_ANSWER_H
#define REGUL_DAEMON_ANSWER_H

#include "daemon/exchange.h"

/* Makes the next piece of the reply. Sets *changed if that may end another client's wait. */
enum progress answer(struct exchange *exchange, bool *changed);

/* The parts of it that have files of their own. */
enum progress answer_submit(struct exchange *exchange, const struct regul_submit *submit);
enum progress answer_status(struct exchange *exchange);

#endif
