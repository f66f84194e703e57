#include "report/run/json_values.h"

#include <stdlib.h>
#include <string.h>

#include "libregul/base/message.h"
#include "report/run/heap.h"

const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

json_int_t integer_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

json_t *json_printable(const char *text)
{
    char *copy = strdup(text ? text : "");
    json_t *string = json_string(copy ? regul_printable(copy) : "?");
    free(copy);
    return string;
}

json_t *json_sorted(json_t *array, int (*compare)(const void *, const void *))
{
    size_t count = json_array_size(array);
    json_t **items = heap_alloc(count, sizeof(json_t *));
    for (size_t i = 0; i < count; i++)
        items[i] = json_incref(json_array_get(array, i));
    qsort(items, count, sizeof(json_t *), compare);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(array, i, items[i]);
    free(items);
    return array;
}
