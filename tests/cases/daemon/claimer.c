/* Stands in for a regulated program that talks to the daemon. It reads one command from each line of its
 * input, and answers with the daemon's latest offer:
 *
 *   claim CORES WANTED FULL SPEEDUP SERIAL MEMORY_BOUND SLOWDOWN   sends that claim
 *   region NAME   reports a region of that object
 *   usage SAVED UNCOMPARED FREED   reports those seconds
 *   burn, rest    starts and stops using a whole CPU
 *   steal         reuses the descriptor of the daemon's socket
 *   offer         only answers */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/ipc/link.h"

static void claim(char *words)
{
    float number[7];
    for (size_t i = 0; i < REGUL_COUNT(number); i++)
        number[i] = strtof(words, &words);
    regul_link_claim(&(struct regul_claim){.cores = (int)number[0],
                                           .wanted_cores = (int)number[1],
                                           .full_cores = (int)number[2],
                                           .speedup = number[3],
                                           .serial = number[4] != 0,
                                           .memory_bound = number[5] != 0,
                                           .slowdown = number[6]});
}

static void report_usage(char *words)
{
    int64_t ns[3];
    for (size_t i = 0; i < REGUL_COUNT(ns); i++)
        ns[i] = (int64_t)(strtod(words, &words) * REGUL_SECOND);
    regul_link_send_usage(&(struct regul_link_usage){ns[0], ns[1], ns[2]});
}

/* Replaces every low descriptor, the daemon's socket among them, with a copy of standard output. */
static void steal_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
        dup2(STDOUT_FILENO, fd);
}

int main(void)
{
    char line[256];
    int pause_ms = 5;
    setvbuf(stdin, NULL, _IONBF, 0);
    for (;;) {
        struct regul_offer offer;
        regul_link_poll(regul_now_ns(), &offer);
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, pause_ms) <= 0)
            continue;
        if (!fgets(line, sizeof line, stdin))
            return 0;
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "claim ", 6) == 0)
            claim(line + 6);
        else if (strncmp(line, "usage ", 6) == 0)
            report_usage(line + 6);
        else if (strncmp(line, "region ", 7) == 0)
            regul_link_report(&(struct regul_link_region){.object = line + 7,
                                                          .offset = 0x1230,
                                                          .calls = 42,
                                                          .time_ns = REGUL_SECOND,
                                                          .speedup = 1.25F,
                                                          .team = 2,
                                                          .cores = 1,
                                                          .way = 1,
                                                          .reason = 3});
        else if (strcmp(line, "burn") == 0 || strcmp(line, "rest") == 0)
            pause_ms = line[0] == 'b' ? 0 : 5;
        else if (strcmp(line, "steal") == 0)
            steal_descriptors();
        printf("%d %d %d %g %d\n", offer.connected, offer.waiting, offer.granted_cores,
               offer.max_slowdown_percent, offer.jobs_running);
        fflush(stdout);
    }
}
