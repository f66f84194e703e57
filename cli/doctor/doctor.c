#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/doctor_checks.h"
#include "cli/shared/commands.h"
#include "libregul/base/message.h"

enum {
    JSON_VERSION = 1,
    INDENT = 22,
    COLUMNS = 80
};

static const char *const status_names[] = {"ok", "note", "problem"};

static const char help[] = "Usage: regul doctor [--json]\n"
                           "Check what regul needs on this machine, and say what to do about each lack.\n"
                           "The exit status is 1 if a check finds a problem. A note is no problem.";

/* The cursor is at the indent. A word that is too long, such as a path, stays whole. */
static void print_wrapped(const char *text)
{
    for (int column = INDENT; *(text += strspn(text, " "));) {
        int length = strcspn(text, " ");
        if (column > INDENT && column + 1 + length > COLUMNS)
            column = printf("\n%*s", INDENT, "") - 1;
        column += printf("%s%.*s", column > INDENT ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

static void print_finding(const char *name, const struct doctor_finding *finding)
{
    printf("%-13s%-*s", name, INDENT - 13, status_names[finding->status]);
    print_wrapped(finding->summary);
    if (finding->advice) {
        printf("%*s", INDENT, "-> ");
        print_wrapped(finding->advice);
    }
}

static int examine(bool json)
{
    static struct calib_layout layout;
    calib_layout_read(&layout); /* the topology's check reports a failure */
    json_t *checks = json_object();
    bool healthy = true;
    for (const struct doctor_check *check = doctor_checks; check->name; check++) {
        struct doctor_finding finding = {.facts = json_object()};
        check->run(&finding, &layout);
        regul_printable(finding.summary);
        healthy &= finding.status != DOCTOR_PROBLEM;
        if (!json)
            print_finding(check->name, &finding);
        json_object_set_new(checks, check->name,
                            json_pack("{ss ss ss? so}", "status", status_names[finding.status], "summary",
                                      finding.summary, "advice", finding.advice, "facts", finding.facts));
    }
    json_t *root = json_pack("{si ss so}", "version", JSON_VERSION, "regul", REGUL_VERSION, "checks", checks);
    if (json) {
        json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        putchar('\n');
    }
    json_decref(root);
    return healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}

COMMAND(doctor, "check this machine, and say what to do about it")
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            puts(help);
            return EXIT_SUCCESS;
        }
        if (strcmp(argv[i], "--json") != 0) {
            regul_message("unknown option '%.60s'. See 'regul doctor --help'.", argv[i]);
            return EXIT_REGUL_FAILED;
        }
    }
    return examine(argc > 1);
}
