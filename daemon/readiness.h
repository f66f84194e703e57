/* Tells systemd that the daemon has started, as a unit of Type=notify must. */
#pragma once

/* Does nothing unless systemd has asked for it. It reports a failure on standard error. */
void readiness_announce(void);
