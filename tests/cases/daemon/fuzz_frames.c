/* A libFuzzer target for the protocol's decoder. No input may crash it, and a frame that it accepts must
 * give the same bytes when it is encoded, decoded and encoded again. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/ipc/link.h"
#include "libregul/ipc/requests.h"
#include "libregul/ipc/supervision.h"

static const struct regul_layout *const layouts[] = {
    &regul_claim_layout, &regul_region_layout,     &regul_offer_layout,   &regul_job_start_layout,
    &regul_order_layout, &regul_record_layout,     &regul_submit_layout,  &regul_request_layout,
    &regul_done_layout,  &regul_job_layout,        &regul_machine_layout, &regul_program_layout,
    &regul_usage_layout, &regul_link_usage_layout,
};

static char *encode(const struct regul_layout *layout, const void *value, size_t *size)
{
    *size = regul_encode(NULL, 0, layout, value);
    char *frame = malloc(*size);
    regul_encode(frame, *size, layout, value);
    return frame;
}

static void check(const struct regul_layout *layout, const void *frame, size_t size)
{
    char *value = malloc(layout->size);
    if (regul_decode(frame, size, layout, value) == 0) {
        for (const struct regul_field *field = layout->fields; field < layout->fields + layout->count;
             field++)
            for (const char *at = NULL;
                 field->kind == REGUL_FIELD_STRINGS &&
                 (at = regul_next_string(*(struct regul_bytes *)(value + field->offset), at));)
                assert(strlen(at) < size);
        size_t first_size, second_size;
        char *first = encode(layout, value, &first_size);
        int error = regul_decode(first, first_size, layout, value);
        char *second = encode(layout, value, &second_size);
        assert(!error && first_size == second_size && memcmp(first, second, first_size) == 0);
        free(first);
        free(second);
    }
    free(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < REGUL_HEADER_BYTES)
        return 0;
    const struct regul_layout *layout = layouts[data[2] % REGUL_COUNT(layouts)];
    check(layout, data, size);

    /* The same fields again under a good header, which chance alone would rarely make. */
    uint8_t *frame = memcpy(malloc(size), data, size);
    memcpy(frame, (uint8_t[]){'R', REGUL_PROTOCOL_VERSION}, 2);
    memcpy(frame + 2, &(uint16_t){layout->type}, 2);
    memcpy(frame + 4, &(uint32_t){size}, 4);
    check(layout, frame, size);
    free(frame);
    return 0;
}
