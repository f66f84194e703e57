#include "report/output/short_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/function_name.h"
#include "libregul/base/util.h"

struct span {
    const char *start, *end;
};

static bool equals(struct span span, const char *text)
{
    return (size_t)(span.end - span.start) == strlen(text) && text_begins(span.start, text);
}

static void append(struct text *name, const char *separator, struct span span)
{
    *name = text_format("%s%s%.*s", name->text, name->text[0] ? separator : "", (int)(span.end - span.start),
                        span.start);
}

/* Reads a name that follows its length, as in "4Mesh". The span is empty if there is none. */
static struct span length_prefixed(const char *text)
{
    char *start;
    size_t length = isdigit((unsigned char)*text) ? strtoul(text, &start, 10) : 0;
    return length && strnlen(start, length) == length ? (struct span){start, start + length}
                                                      : (struct span){text, text};
}

/* Steps over one character, or over "operator" and its sign, whose brackets do not pair. */
static const char *step(struct span text, const char *at, int *depth)
{
    if (text_begins(at, "operator") && (at == text.start || strchr(" :<", at[-1]))) {
        at += strlen("operator");
        return MIN(at + (text_begins(at, "()") || text_begins(at, "[]") ? 2 : strspn(at, "<>=-+*/%^&|~!,")),
                   text.end);
    }
    *depth += !!strchr("<([{", *at) - !!strchr(">)]}", *at);
    return at + 1;
}

/* Finds a text outside all brackets, or returns the span's end. */
static const char *find(struct span text, const char *wanted)
{
    int depth = 0;
    const char *at = text.start;
    while (at < text.end && (depth > 0 || !text_begins(at, wanted)))
        at = step(text, at, &depth);
    return at;
}

/* Takes the first item off a list. */
static struct span take(struct span *list, const char *separator)
{
    struct span item = {list->start, find(*list, separator)};
    list->start = MIN(item.end + strlen(separator), list->end);
    return item;
}

static struct span template_arguments(struct span component)
{
    const char *start = MIN(find(component, "<") + 1, component.end);
    return (struct span){start, find((struct span){start, component.end}, ">")};
}

static struct span without_brackets(struct span component)
{
    for (const char *const *bracket = (const char *const[]){"<", "(", "[", NULL}; *bracket; bracket++)
        component.end = find(component, *bracket);
    while (component.end > component.start && component.end[-1] == ' ')
        component.end--;
    return component;
}

static bool is_lambda(struct span component)
{
    return text_begins(component.start, "{lambda") || text_begins(component.start, "$_");
}

static struct span last_component(struct span name)
{
    struct span component = name;
    while (name.start < name.end)
        component = take(&name, "::");
    return component;
}

/* If a template argument is a lambda, makes that the name: the user wrote the lambda, not the template. */
static bool enter_lambda(struct span *name)
{
    for (struct span rest = *name; rest.start < rest.end;)
        for (struct span list = template_arguments(take(&rest, "::")); list.start < list.end;) {
            struct span argument = take(&list, ", "), last = last_component(argument);
            if (is_lambda(last) && last.start > argument.start) {
                *name = argument;
                return true;
            }
        }
    return false;
}

/* Appends the first template argument if it is a class from outside the library's namespace. Often only that
 * tells the uses of a library's template apart. */
static void append_foreign_class(struct text *result, struct span component, struct span library)
{
    struct span list = template_arguments(component), argument = take(&list, ", "), rest = argument;
    struct span outer = take(&rest, "::"), inner = without_brackets(last_component(argument));
    bool own = outer.end - outer.start == library.end - library.start &&
               memcmp(outer.start, library.start, outer.end - outer.start) == 0;
    if (inner.start < inner.end && isupper((unsigned char)*inner.start) && !own &&
        !strchr("*&", inner.end[-1]) && !strchr(result->text, '<'))
        *result = text_format("%s<%.*s>", result->text, (int)(inner.end - inner.start), inner.start);
}

static struct text shorten_demangled(const char *text)
{
    struct span name = {text, strchr(text, '\0')};
    while (enter_lambda(&name))
        ;
    struct text result = {""};
    struct span library = {name.start, find(name, "::")};
    while (name.start < name.end) {
        struct span component = take(&name, "::"), word = without_brackets(component);
        if (is_lambda(component))
            break;
        if (word.start == word.end || equals(word, "__cxx11") || equals(word, "__1"))
            continue;
        append(&result, "::", word);
        append_foreign_class(&result, component, library);
    }
    return result;
}

/* The C++ demangler refuses symbols of over 1,024 bytes, which nested lambdas soon reach. This reads the
 * leading names, and starts again wherever a template's first argument is local to a function. */
static struct text shorten_mangled(const char *at)
{
    struct text result = {""};
    for (at += strlen("_Z");;) {
        struct span word = length_prefixed(at);
        if (word.start < word.end) {
            if (!text_begins(word.start, "_GLOBAL__N"))
                append(&result, "::", word);
            at = word.end;
        } else if (text_begins(at, "IZ")) {
            result.text[0] = '\0';
            at++;
        } else if (*at == 'S') { /* "std", or a reference to an earlier name */
            at += 1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
            at += *at != '\0';
        } else if (*at && strchr("ZNKL", *at)) {
            at++;
        } else {
            return result;
        }
    }
}

static bool is_class(struct span scope)
{
    return isupper((unsigned char)scope.start[strspn(scope.start, "_")]);
}

/* Cython writes "__pyx_KIND_", then each package, the module and each class as LENGTH NAME "_", and then the
 * function. A function that Python can call has a serial number in front unless it is its scope's first, so
 * "4find_split" may be a scope or a function. Only a class can follow the module, named as its file. */
static struct text shorten_cython(const char *symbol, const char *object)
{
    const char *at = symbol;
    while (text_begins(at, "__pyx_fuse_"))
        at += strlen("__pyx_fuse_") + strspn(at + strlen("__pyx_fuse_"), "0123456789_") - 2;
    at += text_begins(at, "__pyx_") ? strlen("__pyx_") : 0;
    bool numbered = text_begins(at, "pf_") || text_begins(at, "pw_") || text_begins(at, "gb_"),
         past_module = false;
    at += strcspn(at, "0123456789");
    const char *file = basename(object);
    struct text module = text_format("%.*s", (int)strcspn(file, "."), file);
    struct span scope = {at, at};
    for (struct span next;
         next = length_prefixed(at), next.start < next.end && next.end[0] == '_' && next.end[1];) {
        if (numbered && past_module && !is_class(next) && !isdigit((unsigned char)next.end[1]) &&
            !equals(next, module.text))
            break;
        past_module |= is_class(next) || equals(next, module.text);
        scope = next;
        at = next.end + 1;
    }
    if (scope.start == scope.end)
        return text_format("%s", symbol);
    return text_format("%.*s.%s", (int)(scope.end - scope.start), scope.start, at + strspn(at, "0123456789"));
}

/* Flang writes "_Q", and then a capital and a name for the module, each host procedure and the procedure. */
static struct text shorten_flang(const char *symbol)
{
    struct text result = {""};
    for (const char *at = symbol + strlen("_Q"); *at;) {
        struct span word = {at + 1, at + 1 + strcspn(at + 1, "BFMPQS")};
        if (word.start < word.end)
            append(&result, "::", word);
        at = word.end;
    }
    return result;
}

/* Intel's classic compilers write "L_" FUNCTION "_" LINE "__par_" and more. */
static void drop_intel_wrapping(char *symbol)
{
    char *end = text_begins(symbol, "L_") ? strstr(symbol, "__par_") : NULL;
    end = end ? memrchr(symbol + 2, '_', MAX(end - symbol - 2, 0)) : NULL;
    if (end) {
        *end = '\0';
        memmove(symbol, symbol + 2, end - symbol - 1);
    }
}

struct text short_name(const char *symbol, const char *object)
{
    char *stem = strndup(symbol, strcspn(symbol, ".@")), *name = NULL;
    if (stem) {
        drop_intel_wrapping(stem);
        name = regul_whole_function_name(stem);
    }
    struct text result = {""};
    if (name && !text_begins(name, "__omp_outlined"))
        result = text_begins(name, "__pyx_") ? shorten_cython(name, object)
                 : text_begins(name, "_Q")   ? shorten_flang(name)
                 : text_begins(name, "_Z")   ? shorten_mangled(name)
                 : text_begins(stem, "_Z")   ? shorten_demangled(name)
                                             : text_format("%s", name);
    free(name);
    free(stem);
    return result;
}

struct text short_name_fit(const char *name, int width)
{
    for (const char *next; (int)strlen(name) > width && (next = strstr(name, "::"));)
        name = next + 2;
    return text_shorten(name, width);
}
