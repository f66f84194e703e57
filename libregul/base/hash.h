/* The 64-bit FNV-1a hash. Its values are stored in files and file names, so it must never change. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define REGUL_HASH_START UINT64_C(0xcbf29ce484222325)

/* Continues a hash with more bytes. Begin with REGUL_HASH_START, or with any seed. */
static inline uint64_t regul_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static inline uint64_t regul_hash_string(const char *text)
{
    return regul_hash_bytes(REGUL_HASH_START, text, strlen(text));
}
