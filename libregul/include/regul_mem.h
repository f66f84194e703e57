/* Memory sampling and memory traffic, over perf_event_open. Include regul.h, and link with -lregul.
 *
 * A function that fails returns -errno, and regul_mem_error() then says why. Any thread may use a session,
 * but not while another closes it, and not in a forked child. */
#ifndef REGUL_MEM_H
#define REGUL_MEM_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum regul_mem_access {
    REGUL_MEM_READS = 1,
    REGUL_MEM_WRITES = 2,
    REGUL_MEM_FAULTS = 4, /* minor page faults: they need no PMU, and have no latency or level */
};

/* What served an access. */
enum regul_mem_level {
    REGUL_MEM_UNKNOWN,
    REGUL_MEM_L1,
    REGUL_MEM_FILL_BUFFER, /* an earlier miss was already fetching the line */
    REGUL_MEM_L2,
    REGUL_MEM_L3,
    REGUL_MEM_OTHER_CACHE, /* that of another core complex or socket */
    REGUL_MEM_RAM,
    REGUL_MEM_OTHER, /* a device, or uncached, persistent or CXL memory */
};

struct regul_mem_sample {
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    uint64_t instruction;
    uint64_t address;
    uint64_t source;         /* the kernel's perf_mem_data_src, or 0 */
    const char *name;        /* of the range that held the address, or NULL; it stays valid */
    uint32_t latency_cycles; /* 0 where the hardware gives none */
    int32_t thread;          /* as gettid() gives it */
    int32_t cpu;
    int16_t cpu_node;
    int16_t node;   /* that holds the page, or -1 if it was unmapped before the lookup */
    uint8_t access; /* one enum regul_mem_access */
    uint8_t level;  /* enum regul_mem_level */
    uint8_t remote; /* the hardware says that another node served it */
    uint8_t reserved[5];
};

/* A field that is 0 takes the default in parentheses. */
struct regul_mem_options {
    size_t size;                 /* sizeof(struct regul_mem_options), so that fields can be added */
    unsigned accesses;           /* any of enum regul_mem_access */
    unsigned min_latency_cycles; /* Intel counts only reads that take this long (30) */
    uint64_t period;             /* events per sample (1 for faults, else thousands of samples a second) */
    const pid_t *threads;        /* none: all that exist, and those that the caller starts later */
    size_t thread_count;
    size_t capacity;     /* samples that may wait to be read (262,144) */
    size_t buffer_bytes; /* of each of the kernel's buffers (512 KiB); less if that cannot be locked */
};

struct regul_mem_session;

/* The accesses that this machine has a way to sample. Permission is checked only by regul_mem_open. */
unsigned regul_mem_available(void);

/* A new session is stopped. It can be started and stopped any number of times. */
int regul_mem_open(struct regul_mem_session **session, const struct regul_mem_options *options);
int regul_mem_start(struct regul_mem_session *session);
int regul_mem_stop(struct regul_mem_session *session);
void regul_mem_close(struct regul_mem_session *session);

/* Takes up to count of the oldest samples, also while the session runs. Returns their number. */
size_t regul_mem_read(struct regul_mem_session *session, struct regul_mem_sample *samples, size_t count);

/* The number of samples that were dropped because the kernel's buffer or the session's was full. */
uint64_t regul_mem_lost(struct regul_mem_session *session);

/* Writes the samples that wait to be read as CSV, and leaves them in the session. Returns their number. */
ssize_t regul_mem_export(struct regul_mem_session *session, int fd);

/* From now on the range has this name of up to 95 bytes, in every session and in 'regul mem'. NULL takes its
 * name away. Where ranges overlap, the latest counts. */
int regul_mem_name(const void *start, size_t length, const char *name);

const char *regul_mem_level_name(int level);

/* Why the calling thread's last failed call failed: one sentence, which stays valid. */
const char *regul_mem_error(void);

/* The bytes that passed through a node's memory controllers, from all programs and devices. */
struct regul_traffic {
    uint64_t read_bytes, written_bytes;
    int32_t node;
    int32_t scaled; /* the counters were shared with others, so the bytes are an estimate */
};

struct regul_traffic_session;

/* Counting begins at once. */
int regul_traffic_open(struct regul_traffic_session **session);

/* Gives the totals since the opening for up to count nodes. Returns the number of nodes that are counted. */
int regul_traffic_read(struct regul_traffic_session *session, struct regul_traffic *nodes, size_t count);
void regul_traffic_close(struct regul_traffic_session *session);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
