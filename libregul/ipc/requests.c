#include "libregul/ipc/requests.h"

#include <limits.h>
#include <string.h>

#include "libregul/ipc/supervision.h"

#define ID_BYTES 8

#define T struct regul_submit
REGUL_LAYOUT(regul_submit_layout, REGUL_FRAME_SUBMIT, T, REGUL_NUMBER(1, T, token, INT64_MIN, INT64_MAX),
             REGUL_STRINGS(2, T, commands, REGUL_MAX_REQUEST_BYTES), REGUL_FLAG(3, T, lines),
             REGUL_STRINGS(4, T, environment, REGUL_MAX_ENVIRONMENT_BYTES),
             REGUL_TEXT(5, T, folder, PATH_MAX), REGUL_NUMBER(6, T, umask, 0, 0777),
             REGUL_NUMBER(7, T, priority, -REGUL_MAX_PRIORITY, REGUL_MAX_PRIORITY),
             REGUL_BYTES(8, T, after, (ID_BYTES * REGUL_MAX_AFTER)), REGUL_AMOUNT(9, T, timeout_ns),
             REGUL_AMOUNT(10, T, memory_bytes), REGUL_FLAG(11, T, held),
             REGUL_AMOUNT(12, T, max_memory_bytes), REGUL_AMOUNT(13, T, max_log_bytes));
#undef T

#define T struct regul_request
REGUL_LAYOUT(regul_request_layout, REGUL_FRAME_REQUEST, T, REGUL_NUMBER(1, T, verb, 0, INT_MAX),
             REGUL_BYTES(2, T, ids, (ID_BYTES * REGUL_MAX_JOBS_A_REQUEST)),
             REGUL_NUMBER(3, T, first_day, 0, INT_MAX), REGUL_NUMBER(4, T, last_day, 0, INT_MAX));
#undef T

#define T struct regul_done
REGUL_LAYOUT(regul_done_layout, REGUL_FRAME_DONE, T, REGUL_FLAG(1, T, failed), REGUL_TEXT(2, T, text, 4096),
             REGUL_AMOUNT(3, T, first_id), REGUL_AMOUNT(4, T, count), REGUL_FLAG(5, T, capped));
#undef T

#define T struct regul_job
REGUL_LAYOUT(regul_job_layout, REGUL_FRAME_JOB, T, REGUL_AMOUNT(1, T, id), REGUL_AMOUNT(2, T, uid),
             REGUL_NUMBER(3, T, state, 0, 255), REGUL_FLAG(4, T, held), REGUL_FLAG(5, T, running),
             REGUL_FLAG(6, T, heavy), REGUL_NUMBER(7, T, priority, INT_MIN, INT_MAX),
             REGUL_NUMBER(8, T, status, -1, 0xffff), REGUL_STRINGS(9, T, command, REGUL_MAX_COMMAND_BYTES),
             REGUL_BYTES(10, T, after, INT_MAX), REGUL_TEXT(11, T, folder, PATH_MAX),
             REGUL_TEXT(12, T, note, 4096), REGUL_NUMBER(13, T, submitted_at_ns, 0, INT64_MAX),
             REGUL_NUMBER(14, T, started_at_ns, 0, INT64_MAX), REGUL_NUMBER(15, T, ended_at_ns, 0, INT64_MAX),
             REGUL_AMOUNT(16, T, run_ns), REGUL_AMOUNT(17, T, cpu_ns), REGUL_AMOUNT(18, T, timeout_ns),
             REGUL_TEXT(19, T, reason, 4096));
#undef T

#define T struct regul_machine_status
REGUL_LAYOUT(regul_machine_layout, REGUL_FRAME_MACHINE, T, REGUL_FLAG(1, T, system),
             REGUL_FLAG(2, T, dry_run), REGUL_FLAG(3, T, drained), REGUL_NUMBER(4, T, cores, 0, INT_MAX),
             REGUL_NUMBER(5, T, capacity, 0, INT_MAX), REGUL_NUMBER(6, T, lent_cores, 0, INT_MAX),
             REGUL_NUMBER(7, T, other_load, 0, 65535), REGUL_AMOUNT(8, T, lent_ns),
             REGUL_AMOUNT(9, T, recovered_ns), REGUL_AMOUNT(10, T, unstarted_jobs),
             REGUL_BYTES(11, T, cpus, 65535));
#undef T

#define T struct regul_program_status
REGUL_LAYOUT(regul_program_layout, REGUL_FRAME_PROGRAM, T, REGUL_NUMBER(1, T, pid, 0, INT_MAX),
             REGUL_AMOUNT(2, T, uid), REGUL_TEXT(3, T, name, 256), REGUL_NUMBER(4, T, cores, 0, INT_MAX),
             REGUL_NUMBER(5, T, wanted_cores, 0, INT_MAX), REGUL_NUMBER(6, T, full_cores, 0, INT_MAX),
             REGUL_NUMBER(7, T, granted_cores, 0, INT_MAX), REGUL_NUMBER(8, T, speedup, 0, 65535),
             REGUL_FLAG(9, T, serial), REGUL_FLAG(10, T, memory_bound), REGUL_FLAG(11, T, doubted),
             REGUL_FLAG(12, T, predicted));
#undef T

#define T struct regul_usage
#define SECONDS(tag, figure) REGUL_NUMBER(tag, T, seconds[figure], -(INT64_C(1) << 53), INT64_C(1) << 53)
REGUL_LAYOUT(regul_usage_layout, REGUL_FRAME_USAGE, T, REGUL_AMOUNT(1, T, uid),
             REGUL_TEXT(2, T, program, 256), REGUL_AMOUNT(3, T, runs), SECONDS(4, REGUL_USAGE_RUN),
             SECONDS(5, REGUL_USAGE_SAVED), SECONDS(6, REGUL_USAGE_UNCOMPARED), SECONDS(7, REGUL_USAGE_FREED),
             SECONDS(8, REGUL_USAGE_RECOVERED));
#undef T

void regul_usage_add(struct regul_usage *sum, const struct regul_usage *usage)
{
    sum->runs += usage->runs;
    for (int figure = 0; figure < REGUL_USAGE_FIGURES; figure++)
        sum->seconds[figure] += usage->seconds[figure];
}

size_t regul_id_count(struct regul_bytes ids)
{
    return ids.size / ID_BYTES;
}

int64_t regul_id_at(struct regul_bytes ids, size_t index)
{
    int64_t id;
    memcpy(&id, ids.data + index * ID_BYTES, sizeof id);
    return id;
}

const char *regul_job_state_name(int state)
{
    static const char *const names[REGUL_JOB_STATES] = {"waiting", "queued",    "started",   "done",
                                                        "failed",  "cancelled", "timed-out", "skipped",
                                                        "lost",    "mem-limit", "log-limit"};
    return state >= 0 && state < REGUL_JOB_STATES ? names[state] : "unknown";
}
