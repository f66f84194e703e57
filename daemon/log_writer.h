/* Writes the daemon's messages from a thread of its own, so that a blocked standard error stalls nothing. If
 * that thread falls too far behind, further lines are dropped and counted. */
#pragma once

/* Call it once signals are blocked. Returns 0 or -errno. */
int log_writer_start(void);

/* Waits up to a second for the remaining lines to be written. No other thread may log any more. */
void log_writer_stop(void);
