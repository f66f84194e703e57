/* Finds lines under [run] and [exempt] that programs refuse, or that can be read but probably do not mean
 * what their author wanted. Not thread-safe, and not for the preloaded library. */
#pragma once

/* Returns NULL, or a warning that says what was understood. It is valid until the next call. */
const char *regul_config_review(const char *section, const char *key, const char *value);
