/* Opens the libraries that regul needs only now and then, and that a binary archive brings with it. */
#pragma once

/* Opens a library privately: the copy that the process has loaded, or else the bundled one, or else the
 * system's. A bundled library has a soname of its own, so the loader never gives it to the program. Returns
 * NULL, with dlerror set, if there is none. */
void *regul_bundled_open(const char *soname);
