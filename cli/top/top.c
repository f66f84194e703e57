#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "cli/top/top_view.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/quantity.h"

static const struct top_view *const views[] = {&top_overview, &top_counters, NULL};

static const char help[] = "Usage: regul top [OPTION]...\n"
                           "Watch the daemon's cores, programs, regions and jobs. The arrow keys choose a\n"
                           "job, h holds it, r releases it, c cancels it, and q quits. Tab goes to the\n"
                           "counters view, with live graphs of your workloads, which ? explains.\n\n"
                           "  --counters        start in the counters view, which needs no daemon\n"
                           "  --once            print one frame and exit, as it does without a terminal\n"
                           "  --interval TIME   between frames; 1s unless given";

int top_cut(char *text, int columns)
{
    regul_printable(text);
    mbstate_t state = {0};
    for (size_t length; *text; text += length) {
        wchar_t character = L'?';
        length = mbrtowc(&character, text, strlen(text), &state);
        if (length > MB_CUR_MAX) { /* the locale has no such character */
            *text = '?';
            length = 1;
            state = (mbstate_t){0};
        }
        int width = MAX(wcwidth(character), 0);
        if (width > columns) {
            *text = '\0';
            break;
        }
        columns -= width;
    }
    return columns;
}

struct top_line *top_print(struct top_page *page, const char *format, ...)
{
    if (page->count == page->capacity) {
        page->capacity = 2 * page->capacity + 64;
        page->lines = reallocarray(page->lines, page->capacity, sizeof *page->lines);
        if (!page->lines)
            abort();
    }
    struct top_line *line = &page->lines[page->count++];
    *line = (struct top_line){0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text, sizeof line->text, format, arguments);
    va_end(arguments);
    top_cut(line->text, page->columns);
    return line;
}

static int print_frame(const struct reply *status)
{
    struct winsize window;
    struct top_page page = {
        .columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80};
    views[0]->draw(&page, status);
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
        if (letter == 'i' && (!regul_parse_duration(optarg, &interval_ns) || interval_ns < 100 * REGUL_MS ||
                              interval_ns > 3600 * REGUL_SECOND)) {
            options_reject("interval", optarg, "a time from 0.1s to 1h");
            return EXIT_REGUL_FAILED;
        }
    }
    if (optind < argc) {
        regul_message("top takes no '%s'. See 'regul top --help'.", argv[optind]);
        return EXIT_REGUL_FAILED;
    }
    if (once && counters) {
        regul_message("the counters view is live, and needs a terminal. In a script, use 'regul record'.");
        return EXIT_REGUL_FAILED;
    }
    setlocale(LC_CTYPE, "");
    if (!once)
        return top_screen(views, counters ? 1 : 0, interval_ns);
    struct reply status;
    int result = EXIT_REGUL_FAILED;
    if (client_ask_quietly(REGUL_STATUS, NULL, &status))
        result = print_frame(&status);
    else
        regul_message("%s", status.done.text);
    reply_free(&status);
    return result;
}
