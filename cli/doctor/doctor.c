/* regul doctor: runs the checks, and prints their findings as text or JSON. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/checks.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/message.h"

enum {
    JSON_VERSION = 1,
    INDENT = 22,
    COLUMNS = 80
};

static const char *const status_names[] = {"ok", "note", "problem"};

static const char help[] = "Usage: regul doctor [--json]\n"
                           "Check what regul needs on this machine, and say how to fix what is missing.\n"
                           "The exit status is 1 if a check finds a problem. A note does not count as one.";

/* The cursor must be at column INDENT. A word that is too long, such as a path, stays whole. */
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

static int run_checks(bool json)
{
    json_t *checks = json_object();
    bool healthy = true;
    for (const struct doctor_check *check = doctor_checks; check->name; check++) {
        struct doctor_finding finding = {.facts = json_object()};
        check->run(&finding);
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
    static const struct option options[] = {{"json", 0, 0, 'j'}, {"help", 0, 0, 'h'}, {0}};
    bool json = false;
    while (options_next(argc, argv, "+h", options, help))
        json = true;
    options_refuse_operands(argc, argv, "");
    return run_checks(json);
}
