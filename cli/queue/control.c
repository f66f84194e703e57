/* regul cancel, hold, release and drain: the commands that change jobs and print nothing. */
#include "cli/queue/client.h"
#include "cli/queue/job_text.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"

#define ALL_HELP "\n\n  --all   all your jobs that have not ended"

static int ask(enum regul_verb verb, const struct regul_bytes *ids)
{
    struct reply reply;
    bool done = client_ask(verb, ids, &reply);
    reply_free(&reply);
    return done ? 0 : EXIT_REGUL_FAILED;
}

static int change_jobs(int argc, char **argv, enum regul_verb verb, const char *help)
{
    bool all = false;
    while (
        options_next(argc, argv, "h", (struct option[]){{"all", 0, 0, 'a'}, {"help", 0, 0, 'h'}, {0}}, help))
        all = true;
    const struct regul_bytes *ids = job_ids_from_arguments(argc, argv);
    if (all == (ids->size > 0))
        DIE("give either the jobs' numbers or --all, as in 'regul %s 7'.", argv[0]);
    return ask(verb, ids);
}

COMMAND(cancel, "end jobs, or take them off the queue")
{
    return change_jobs(
        argc, argv, REGUL_CANCEL,
        "Usage: regul cancel ID... | --all\n"
        "Take jobs off the queue. A started one gets SIGTERM, and SIGKILL after 2 s." ALL_HELP);
}

COMMAND(hold, "keep jobs from running")
{
    return change_jobs(argc, argv, REGUL_HOLD,
                       "Usage: regul hold ID... | --all\n"
                       "Stop jobs, or keep them from starting, until 'regul release'." ALL_HELP);
}

COMMAND(release, "let held jobs run")
{
    return change_jobs(argc, argv, REGUL_RELEASE,
                       "Usage: regul release ID... | --all\n"
                       "Let held jobs run again when a core is free." ALL_HELP);
}

COMMAND(drain, "start no more jobs, and wait for the started ones")
{
    static const char help[] = "Usage: regul drain [--resume]\n"
                               "Start no more of your jobs, and wait until the started ones have ended.\n"
                               "Under the system daemon, root drains the jobs of all users.\n\n"
                               "  --resume   start jobs again";
    bool resume = false;
    while (options_next(argc, argv, "h", (struct option[]){{"resume", 0, 0, 'r'}, {"help", 0, 0, 'h'}, {0}},
                        help))
        resume = true;
    if (optind < argc)
        DIE("unexpected argument '%s'. To stop one job, use 'regul hold'.", argv[optind]);
    return ask(resume ? REGUL_RESUME : REGUL_DRAIN, NULL);
}
