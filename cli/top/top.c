/* regul top: shows the daemon's state and live counters, on the terminal or as one frame of text. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "cli/top/view.h"
#include "libregul/base/util.h"

static const char help[] =
    "Usage: regul top [OPTION]...\n"
    "Watch the daemon's cores, programs, regions and jobs. The arrow keys choose a\n"
    "job, h holds it, r releases it, c cancels it, and q quits. Tab switches to\n"
    "the counters view, with live graphs of your workloads; press ? there for help.\n\n"
    "  --counters        start in the counters view, which needs no daemon\n"
    "  --once            print one frame and exit, as it does without a terminal\n"
    "  --interval TIME   time between frames (1s)";

static int print_frame(void)
{
    struct reply status;
    if (!client_ask_quietly(REGUL_STATUS, NULL, &status))
        DIE("%s", status.done.text);
    struct winsize window;
    struct top_page page = {
        .columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80};
    overview_draw(&page, &status);
    reply_free(&status);
    for (int i = 0; i < page.count; i++)
        puts(page.lines[i].text);
    free(page.lines);
    return options_flush_output();
}

COMMAND(top, "watch cores, programs, jobs and counters")
{
    static const struct option options[] = {
        {"counters", 0, 0, 'c'}, {"once", 0, 0, 'o'}, {"interval", 1, 0, 'i'}, {"help", 0, 0, 'h'}, {0}};
    bool once = !isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO), counters = false;
    int64_t interval_ns = REGUL_SECOND;
    for (int letter; (letter = options_next(argc, argv, "h", options, help));) {
        once |= letter == 'o';
        counters |= letter == 'c';
        if (letter == 'i')
            interval_ns = options_duration_ns("interval", 100 * REGUL_MS, 3600 * REGUL_SECOND,
                                              "a time from 0.1s to 1h");
    }
    if (optind < argc)
        DIE("unexpected argument '%s'. See 'regul top --help'.", argv[optind]);
    if (once && counters)
        DIE("the counters view is live, and needs a terminal. In a script, use 'regul record'.");
    setlocale(LC_CTYPE, "");
    if (once)
        return print_frame();
    top_screen(counters, interval_ns);
    return EXIT_SUCCESS;
}
