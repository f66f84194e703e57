/* Samples the writes to a queue, or its page faults on a machine that cannot sample writes.
 * Build it with: cc sample_queue.c -lregul. It prints the samples as CSV, and a summary on standard error. */
#include <regul.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LENGTH (1 << 22)

static volatile long queue[LENGTH];

static void check(long result)
{
    if (result < 0) {
        fprintf(stderr, "sample_queue: %s\n", regul_mem_error());
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    struct regul_mem_session *session;
    struct regul_mem_options options = {
        .size = sizeof options, .accesses = REGUL_MEM_WRITES, .period = 20000};
    if (regul_mem_open(&session, &options) < 0) {
        fprintf(stderr, "sampling page faults, since %s\n", regul_mem_error());
        options = (struct regul_mem_options){.size = sizeof options, .accesses = REGUL_MEM_FAULTS};
        check(regul_mem_open(&session, &options));
    }
    check(regul_mem_name((const void *)queue, sizeof queue, "queue"));

    check(regul_mem_start(session));
    for (long i = 0; i < LENGTH; i++)
        queue[i] = i;
    check(regul_mem_stop(session));

    check(regul_mem_export(session, STDOUT_FILENO));
    long all = 0, in_queue = 0;
    for (struct regul_mem_sample sample; regul_mem_read(session, &sample, 1) == 1; all++)
        in_queue += sample.name && strcmp(sample.name, "queue") == 0;
    fprintf(stderr, "%ld of %ld samples were in the queue; %lu were lost\n", in_queue, all,
            (unsigned long)regul_mem_lost(session));
    regul_mem_close(session);
    return EXIT_SUCCESS;
}
