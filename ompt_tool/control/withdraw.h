/* Undoes regulation once regul has stood down, and gives back what regul holds. */
#pragma once

/* Moves every carried share to its own thread, gives all threads their own CPUs and
 * waits back, and closes the descriptors. Only the first call does anything. It returns when no share is
 * carried, which can take as long as a share runs. So the monitor makes the call if there is one. */
void withdraw(void);
