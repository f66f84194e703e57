#include "libregul/config/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libregul/base/util.h"

#define MAX_FILE_BYTES (4 << 20)
#define BLANKS " \t\r\n\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
    char *at;
    int line, word_line;
    bool quoted, unclosed;
};

/* Cuts the next word out of the text. A backslash keeps its meaning for fnmatch. */
static char *next_word(struct reader *reader)
{
    char *at = reader->at;
    while (*at && (strchr(BLANKS, *at) || *at == '#')) {
        reader->line += *at == '\n';
        at += *at == '#' ? strcspn(at, "\n") : 1;
    }
    if (!*at)
        return NULL;
    reader->word_line = reader->line;
    reader->quoted = *at == '"';
    char *word = at += reader->quoted;
    while (*at && !strchr(reader->quoted ? "\"\n" : BLANKS, *at))
        at += at[0] == '\\' && at[1] && at[1] != '\n' ? 2 : 1;
    reader->unclosed = reader->quoted && *at != '"';
    reader->line += *at == '\n';
    reader->at = at + (*at != '\0');
    *at = '\0';
    return word;
}

/* Replaces a byte order mark, no-break spaces and lone carriage returns, which editors and web pages add. */
static void normalise_blanks(char *text)
{
    if (strncmp(text, BYTE_ORDER_MARK, 3) == 0)
        memset(text, ' ', 3);
    for (char *at = text; *at; at++)
        if (*at == '\r' && at[1] != '\n')
            *at = '\n';
        else if (strncmp(at, NO_BREAK_SPACE, 2) == 0)
            memset(at, ' ', 2);
}

struct state {
    struct regul_rule rule;
    bool in_rule, in_file_block;
    int empty_rule_line; /* of a rule that has no pattern yet */
};

/* Returns whether the word is a keyword. Later in a line, "exclude" and "include" are functions' names. */
static bool take_keyword(struct state *state, const char *word, bool first, int line)
{
    static const char *const verbs[] = {"INCLUDE", "EXCLUDE", "INCLUDE-FILE", "EXCLUDE-FILE"};
    static const char *const marks[] = {"SCOREP_FILE_NAMES_BEGIN", "SCOREP_FILE_NAMES_END",
                                        "SCOREP_REGION_NAMES_BEGIN", "SCOREP_REGION_NAMES_END"};
    for (size_t i = 0; i < REGUL_COUNT(verbs); i++) {
        if ((first ? strcasecmp : strcmp)(word, verbs[i]) == 0) {
            state->rule = (struct regul_rule){.excludes = i % 2, .files = i >= 2 || state->in_file_block};
            state->in_rule = true;
            state->empty_rule_line = state->empty_rule_line ? state->empty_rule_line : line;
            return true;
        }
        if (strcmp(word, marks[i]) == 0) {
            state->in_file_block = i == 0;
            state->in_rule = false;
            return true;
        }
    }
    if (strcmp(word, "MANGLED") != 0 && strcmp(word, "DEMANGLED") != 0)
        return false;
    state->rule.mangled = word[0] == 'M';
    return true;
}

static bool add_rule(struct regul_filter *filter, struct regul_rule rule)
{
    if ((filter->count & (filter->count - 1)) == 0) {
        struct regul_rule *more = reallocarray(filter->rules, 2 * filter->count + 1, sizeof *more);
        if (!more)
            return false;
        filter->rules = more;
    }
    filter->rules[filter->count++] = rule;
    return true;
}

static bool syntax_error(char *error, size_t size, int line, const char *problem, const char *word)
{
    snprintf(error, size, *word ? "%d: %s '%.60s'" : "%d: %s%s", line, problem, word);
    return false;
}

bool regul_filter_parse(struct regul_filter *filter, const char *text, char *error, size_t size)
{
    *filter = (struct regul_filter){.words = strdup(text)};
    if (!filter->words)
        return syntax_error(error, size, 1, "out of memory", "");
    normalise_blanks(filter->words);
    struct reader reader = {.at = filter->words, .line = 1};
    struct state state = {0};
    bool scorep = strstr(text, "_NAMES_BEGIN"); /* only in Score-P's format may a rule span lines */
    int last_line = 0;
    for (char *word; (word = next_word(&reader)); last_line = reader.word_line) {
        int line = reader.word_line;
        bool first = line != last_line;
        if (first && !scorep && state.empty_rule_line)
            break;
        state.in_rule &= scorep || !first;
        if (reader.unclosed)
            return syntax_error(error, size, line, "no closing quote after", word);
        if (!reader.quoted && take_keyword(&state, word, first && !scorep, line))
            continue;
        if (!state.in_rule)
            return syntax_error(error, size, line,
                                "expected exclude, include, exclude-file or include-file, not", word);
        state.rule.pattern = word;
        state.empty_rule_line = 0;
        if (!add_rule(filter, state.rule))
            return syntax_error(error, size, line, "out of memory", "");
    }
    return !state.empty_rule_line ||
           syntax_error(error, size, state.empty_rule_line, "the rule has no pattern", "");
}

void regul_filter_free(struct regul_filter *filter)
{
    free(filter->rules);
    free(filter->words);
    *filter = (struct regul_filter){0};
}

static bool has_valid_rules(const char *path, const char *text, char *error, size_t size)
{
    char problem[192];
    struct regul_filter filter;
    bool valid = regul_filter_parse(&filter, text, problem, sizeof problem);
    regul_filter_free(&filter);
    if (!valid)
        snprintf(error, size, "%s:%s", path, problem);
    return valid;
}

char *regul_filter_read(const char *path, char *error, size_t size)
{
    char *text = malloc(MAX_FILE_BYTES + 2);
    ssize_t length = text ? regul_read_file(path, text, MAX_FILE_BYTES + 2) : -ENOMEM;
    const char *fault = length < 0                      ? strerror((int)-length)
                        : length > MAX_FILE_BYTES       ? "it is larger than 4 MiB"
                        : strlen(text) < (size_t)length ? "it is not UTF-8 text"
                                                        : NULL;
    if (fault)
        snprintf(error, size, "cannot read the filter %s: %s", path, fault);
    char *kept = text && !fault && has_valid_rules(path, text, error, size) ? strdup(text) : NULL;
    free(text);
    return kept;
}

/* The exact comparison lets a pattern such as "operator[]" match itself. */
static bool matches(const char *pattern, const char *text)
{
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

bool regul_filter_excludes(const struct regul_filter *filter, const char *name, const char *symbol,
                           const char *file)
{
    bool by_name = false, by_file = false;
    for (const struct regul_rule *rule = filter->rules; rule < filter->rules + filter->count; rule++) {
        if (!rule->files && matches(rule->pattern, rule->mangled ? symbol : name))
            by_name = rule->excludes;
        if (rule->files && file && (matches(rule->pattern, file) || matches(rule->pattern, basename(file))))
            by_file = rule->excludes;
    }
    return by_name || by_file;
}
