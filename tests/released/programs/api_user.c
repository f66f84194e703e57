/* Calls every function of the public headers, and prints what it gets. With "layout" it prints the constants
 * and the places of the structs' fields. With "sample" it samples its own page faults, which needs
 * perf_event_open. With no argument it does what works on any machine. */
#include <errno.h>
#include <regul.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGES 16
#define SHOW(value) printf(#value " %ld\n", (long)(value))
#define FIELD(type, field)                                                                                   \
    printf(#type "." #field " %zu+%zu\n", offsetof(struct type, field),                                      \
           sizeof(__typeof__(((struct type *)0)->field)))
#define REQUIRE(condition) require(condition, #condition)

static void require(int holds, const char *text)
{
    if (!holds) {
        fprintf(stderr, "not true: %s (last error: %s)\n", text, regul_mem_error());
        exit(EXIT_FAILURE);
    }
}

/* The size of struct regul_mem_options is left out, because fields may be added at its end. */
static void show_layout(void)
{
    SHOW(REGUL_MEM_READS);
    SHOW(REGUL_MEM_WRITES);
    SHOW(REGUL_MEM_FAULTS);
    SHOW(REGUL_MEM_UNKNOWN);
    SHOW(REGUL_MEM_L1);
    SHOW(REGUL_MEM_FILL_BUFFER);
    SHOW(REGUL_MEM_L2);
    SHOW(REGUL_MEM_L3);
    SHOW(REGUL_MEM_OTHER_CACHE);
    SHOW(REGUL_MEM_RAM);
    SHOW(REGUL_MEM_OTHER);
    SHOW(sizeof(struct regul_mem_sample));
    FIELD(regul_mem_sample, time_ns);
    FIELD(regul_mem_sample, instruction);
    FIELD(regul_mem_sample, address);
    FIELD(regul_mem_sample, source);
    FIELD(regul_mem_sample, name);
    FIELD(regul_mem_sample, latency_cycles);
    FIELD(regul_mem_sample, thread);
    FIELD(regul_mem_sample, cpu);
    FIELD(regul_mem_sample, cpu_node);
    FIELD(regul_mem_sample, node);
    FIELD(regul_mem_sample, access);
    FIELD(regul_mem_sample, level);
    FIELD(regul_mem_sample, remote);
    FIELD(regul_mem_options, size);
    FIELD(regul_mem_options, accesses);
    FIELD(regul_mem_options, min_latency_cycles);
    FIELD(regul_mem_options, period);
    FIELD(regul_mem_options, threads);
    FIELD(regul_mem_options, thread_count);
    FIELD(regul_mem_options, capacity);
    FIELD(regul_mem_options, buffer_bytes);
    SHOW(sizeof(struct regul_traffic));
    FIELD(regul_traffic, read_bytes);
    FIELD(regul_traffic, written_bytes);
    FIELD(regul_traffic, node);
    FIELD(regul_traffic, scaled);
}

static void sample_faults(void)
{
    size_t page = sysconf(_SC_PAGESIZE);
    volatile char *range =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct regul_mem_options options = {.size = sizeof options, .accesses = REGUL_MEM_FAULTS};
    struct regul_mem_session *session;
    REQUIRE(range != MAP_FAILED && regul_mem_name((void *)range, PAGES * page, "range") == 0);
    madvise((void *)range, PAGES * page, MADV_NOHUGEPAGE);
    REQUIRE(regul_mem_available() & REGUL_MEM_FAULTS);
    REQUIRE(regul_mem_open(&session, &options) == 0 && regul_mem_start(session) == 0);
    for (int i = 0; i < PAGES; i++)
        range[i * page] = 1;
    REQUIRE(regul_mem_stop(session) == 0 && regul_mem_lost(session) == 0);

    char csv_header[256];
    FILE *csv = tmpfile();
    REQUIRE(csv && regul_mem_export(session, fileno(csv)) >= PAGES);
    REQUIRE(fseek(csv, 0, SEEK_SET) == 0 && fgets(csv_header, sizeof csv_header, csv));
    fputs(csv_header, stdout);
    fclose(csv);

    for (struct regul_mem_sample sample; regul_mem_read(session, &sample, 1) == 1;)
        if (sample.name)
            printf("%s: page %zu, access %d, own thread %d\n", sample.name,
                   (size_t)(sample.address - (uintptr_t)range) / page, sample.access,
                   sample.thread == gettid());
    regul_mem_close(session);
}

static void use_the_rest(void)
{
    int threads = 0;
    regul_phase_begin("count");
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
    regul_phase_end();
    SHOW(threads);

    for (int level = REGUL_MEM_UNKNOWN; level <= REGUL_MEM_OTHER; level++)
        puts(regul_mem_level_name(level));
    struct regul_mem_session *session;
    REQUIRE(regul_mem_open(&session, &(struct regul_mem_options){0}) == -EINVAL && *regul_mem_error());

    struct regul_traffic_session *traffic; /* few machines allow this */
    if (regul_traffic_open(&traffic) == 0) {
        REQUIRE(regul_traffic_read(traffic, &(struct regul_traffic){0}, 1) > 0);
        regul_traffic_close(traffic);
    }
}

int main(int argc, char **argv)
{
    if (argc == 1)
        use_the_rest();
    else if (strcmp(argv[1], "layout") == 0)
        show_layout();
    else
        sample_faults();
}
