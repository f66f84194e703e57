/* regul events: lists what can be counted here. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "lab/catalog.h"
#include "libregul/base/feature.h"
#include "libregul/base/message.h"

#define NAME_COLUMNS 27
#define TEXT_COLUMNS (80 - NAME_COLUMNS)

static const char help[] = "Usage: regul events [OPTION]... [PATTERN]\n"
                           "List the events that 'regul record' and 'regul top' can count here. PATTERN is\n"
                           "text to find in a name or description, or a name with the wildcards * and ?.\n\n"
                           "  --all    also list events that cannot be counted here, marked with !\n"
                           "  --json   print JSON\n\n"
                           "The exit status is 1 if nothing is listed.";

static const struct {
    const char *word, *heading;
} sources[] = {
    [LAB_FROM_SOFTWARE] = {"software", "The kernel's software events"},
    [LAB_FROM_CLOCK] = {"clock", "The processor's clock"},
    [LAB_FROM_GENERIC] = {"generic", "The kernel's generic hardware events"},
    [LAB_FROM_PRESET] = {"preset", "PAPI's presets"},
    [LAB_FROM_NATIVE] = {"native", "Native events"},
};

struct listing {
    bool all;
    json_t *json; /* the array to fill, or NULL to print */
    const struct lab_entry *last;
    int uncountable;
    char first_problem[LAB_PROBLEM_SIZE];
};

static void print_entry(const struct lab_entry *entry, bool countable)
{
    int column = printf("%c %s", countable ? ' ' : '!', entry->name);
    if (column >= NAME_COLUMNS) {
        putchar('\n');
        column = 0;
    }
    for (const char *text = entry->description; *text || column; column = 0) {
        size_t length = strcspn(text, "\n");
        if (length > TEXT_COLUMNS) {
            const char *space = memrchr(text, ' ', TEXT_COLUMNS + 1);
            length = space ? (size_t)(space - text) : TEXT_COLUMNS;
        }
        printf("%*s%.*s\n", NAME_COLUMNS - column, "", (int)length, text);
        text += length + strspn(text + length, " \n");
    }
}

static void list_entry(struct listing *listing, const struct lab_entry *entry)
{
    char problem[LAB_PROBLEM_SIZE];
    bool countable = lab_entry_countable(entry, problem);
    if (!countable && listing->uncountable++ == 0)
        memcpy(listing->first_problem, problem, sizeof problem);
    if (!countable && !listing->all)
        return;
    if (listing->json) {
        json_array_append_new(listing->json,
                              json_pack("{ss ss ss sb ss?}", "name", entry->name, "source",
                                        sources[entry->source].word, "description", entry->description,
                                        "countable", countable, "problem", countable ? NULL : problem));
    } else {
        if (!listing->last || listing->last->source != entry->source)
            printf("%s%s:\n", listing->last ? "\n" : "", sources[entry->source].heading);
        print_entry(entry, countable);
    }
    listing->last = entry;
}

static void print_json(json_t *events)
{
    json_t *document = json_pack("{si so}", "version", 1, "events", events);
    json_dumpf(document, stdout, JSON_INDENT(1));
    putchar('\n');
    json_decref(document);
}

static void explain_omissions(const struct listing *listing, const char *pattern)
{
    char nearest[LAB_NEAREST_SIZE];
    if (listing->uncountable && !listing->all) {
        regul_message("left out %d that cannot be counted here, which --all lists.", listing->uncountable);
        regul_message("%s", listing->first_problem);
    } else if (!listing->last) {
        lab_event_nearest(pattern, nearest);
        regul_message("no event matches '%.80s'. The nearest are %s.", pattern, nearest);
    }
}

COMMAND(events, "list the events that can be counted")
{
    static const struct option options[] = {
        {"all", 0, 0, 'a'}, {"json", 0, 0, 'j'}, {"help", 0, 0, 'h'}, {0}};
    struct listing listing = {0};
    for (int letter; (letter = options_next(argc, argv, "h", options, help));) {
        listing.all |= letter == 'a';
        if (letter == 'j' && regul_feature_refuses("jansson", "--json"))
            return EXIT_REGUL_FAILED;
        if (letter == 'j' && !listing.json)
            listing.json = json_array();
    }
    if (argc - optind > 1)
        DIE("events takes one pattern. Put it in quotes if it has a * or a space.");
    const char *pattern = optind < argc ? argv[optind] : "";
    size_t count;
    const struct lab_entry *entries = lab_catalog(&count);
    for (size_t i = 0; i < count; i++)
        if (lab_entry_matches(&entries[i], pattern))
            list_entry(&listing, &entries[i]);
    if (listing.json)
        print_json(listing.json);
    int failure = options_flush_output();
    explain_omissions(&listing, pattern);
    return failure ? failure : listing.last ? EXIT_SUCCESS : EXIT_FAILURE;
}
