/* Stands in for Jansson's header, so that the files which print both text and JSON compile without it. It
 * declares only what those files use. libregul.so may still load the real library, so the types and the
 * functions that read JSON match its ABI. */
#pragma once

#include <stddef.h>
#include <stdio.h>

typedef long long json_int_t;

typedef struct json_t {
    int type;
} json_t;

typedef struct {
    int line, column, position;
    char source[80], text[160];
} json_error_t;

#define JSON_INDENT(columns) 0
#define JSON_REAL_PRECISION(digits) 0
#define JSON_ENSURE_ASCII 0

#define json_is_null(value) ((value) && (value)->type == 7)

/* These are never defined: they are only looked up in the real library. */
json_t *json_loadb(const char *text, size_t length, size_t flags, json_error_t *error);
int json_unpack(json_t *root, const char *format, ...);
void json_delete(json_t *value);

/* X(type, name, parameters). Each returns 0, so every value is NULL. */
#define JSON_IDLE_FUNCTIONS(X)                                                                               \
    X(json_t *, json_array, void)                                                                            \
    X(json_t *, json_object, void)                                                                           \
    X(json_t *, json_null, void)                                                                             \
    X(json_t *, json_boolean, _Bool value)                                                                   \
    X(json_t *, json_integer, json_int_t value)                                                              \
    X(json_t *, json_real, double value)                                                                     \
    X(json_t *, json_string, const char *value)                                                              \
    X(json_t *, json_pack, const char *format, ...)                                                          \
    X(json_t *, json_incref, json_t *value)                                                                  \
    X(int, json_decref, json_t *value)                                                                       \
    X(size_t, json_array_size, const json_t *array)                                                          \
    X(json_t *, json_array_get, const json_t *array, size_t index)                                           \
    X(int, json_array_set_new, json_t *array, size_t index, json_t *value)                                   \
    X(int, json_array_append_new, json_t *array, json_t *value)                                              \
    X(json_t *, json_object_get, const json_t *object, const char *key)                                      \
    X(int, json_object_set_new, json_t *object, const char *key, json_t *value)                              \
    X(int, json_object_update_new, json_t *object, json_t *other)                                            \
    X(const char *, json_string_value, const json_t *value)                                                  \
    X(double, json_number_value, const json_t *value)                                                        \
    X(json_int_t, json_integer_value, const json_t *value)

/* Each says that Jansson is missing, and exits. */
#define JSON_WRITING_FUNCTIONS(X)                                                                            \
    X(char *, json_dumps, const json_t *value, size_t flags)                                                 \
    X(int, json_dumpf, const json_t *value, FILE *out, size_t flags)                                         \
    X(int, json_dump_callback, const json_t *value, int (*write)(const char *, size_t, void *), void *out,   \
      size_t flags)

#define JSON_DECLARE(type, name, ...) type name(__VA_ARGS__);
JSON_IDLE_FUNCTIONS(JSON_DECLARE)
JSON_WRITING_FUNCTIONS(JSON_DECLARE)
