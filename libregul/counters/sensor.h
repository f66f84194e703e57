/* Counts the model's event on the calling thread, inside the regulated program. A thread's counter is opened
 * at its first use and closed when the thread ends, and a forked child opens its own. The sensor preserves
 * errno, prints nothing, and does not disturb a program that uses PAPI or closes descriptors. */
#pragma once

#include <stdint.h>

#include "libregul/policy/model.h"

/* Chooses the event, once and before any thread starts counting, and tries it on the calling thread. Loading
 * PAPI takes milliseconds. Returns NULL, or why the event cannot be counted. The model must stay valid.
 * On a hybrid CPU, the calling thread must be allowed to run only on the kind of core that has the event. */
const char *regul_sensor_use(const struct regul_model *model);

/* Starts counting on this thread. A start and a stop cost microseconds, so count only some short calls. */
void regul_sensor_start(void);

/* Returns the events since the start, scaled up if the counter was multiplexed. It returns -errno if they are
 * not known, and the whole call's sample should then be dropped: only -EAGAIN is temporary. That is also the
 * result for a thread that spent time on another kind of core.
 * Pairs may overlap on one thread, as carried shares do: the last stop returns all and the others 0. */
int64_t regul_sensor_stop(void);

/* From now on, a thread that ends or forks leaves its counter alone. No thread may start one again. */
void regul_sensor_abandon(void);
