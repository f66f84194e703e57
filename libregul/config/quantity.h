/* Parses durations, sizes and whole numbers. A unit may be in any letter case, and may follow a space. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGUL_MIB (INT64_C(1) << 20)

/* "90", "1.5s", "250 ms", "10m", "2h" or "30 days". A bare number is seconds. */
bool regul_parse_duration(const char *text, int64_t *ns);

/* "512K", "256 MB" or "1.5GiB", all in powers of 1024. Only 0 needs no unit. */
bool regul_parse_size(const char *text, int64_t *bytes);

/* The reverse, such as "1.5G". */
struct regul_size_text {
    char text[24];
};
struct regul_size_text regul_size_text(int64_t bytes);

/* A whole decimal number from least to most. */
bool regul_parse_whole(const char *text, int64_t least, int64_t most, int64_t *value);
