#include "cli/switch/login.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/shared/library.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/base/replace.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"

#define SYSTEM_HOOK_TARGET "../regul/" REGUL_LOGIN_FILE
#define MARK "# added by regul enable"

#define SCRIPT                                                                                               \
    "# Written by 'regul enable', format 1. 'regul disable' removes it, and so may you.\n"                   \
    "if [ -r '%s' ] &&\n"                                                                                    \
    "    [ ! -e \"${XDG_CONFIG_HOME:-${HOME-}/.config}/regul/" REGUL_OFF_FILE "\" ]; then\n"                 \
    "    case ${LD_PRELOAD-} in\n"                                                                           \
    "    *libregul.so*) ;;\n"                                                                                \
    "    *)\n"                                                                                               \
    "        export LD_PRELOAD=\"${LD_PRELOAD:+$LD_PRELOAD:}\"'%s'\n"                                        \
    "        export ASAN_OPTIONS=\"" LIBRARY_ASAN_OPTION "${ASAN_OPTIONS:+:$ASAN_OPTIONS}\"\n"               \
    "        export " LOGIN_STARTED_BY "\n"                                                                  \
    "        ;;\n"                                                                                           \
    "    esac\n"                                                                                             \
    "fi\n"

/* Only .profile is ever created: bash would stop reading it if .bash_profile or .bash_login appeared. */
static const char *const profiles[] = {".profile", ".bash_profile", ".bash_login", ".zprofile"};

static bool check_result(int result, const char *verb, const char *path, enum login_scope scope)
{
    bool needs_root = scope == LOGIN_SYSTEM && (result == -EACCES || result == -EPERM);
    if (result < 0)
        regul_message("cannot %s %s: %s.%s", verb, path, strerror(-result),
                      needs_root ? " Run this as root, or add --user for your own logins." : "");
    return result >= 0;
}

static int switch_path(char path[PATH_MAX], enum login_scope scope, const char *name)
{
    return regul_path(path, PATH_MAX, scope == LOGIN_USER ? REGUL_USER_CONFIG : REGUL_SYSTEM_CONFIG, name);
}

static bool locate(char path[PATH_MAX], enum login_scope scope, const char *name)
{
    int result = switch_path(path, scope, name);
    const char *home = getenv("HOME");
    if (scope == LOGIN_USER && (!home || home[0] != '/' || (result == 0 && strchr(path, '\n')))) {
        regul_message("cannot find your files: HOME must be an absolute path on one line.");
        return false;
    }
    return check_result(result, "build the path of", name, scope);
}

static bool write_file(const char *path, const char *text, enum login_scope scope)
{
    int result = regul_make_parents(path, scope == LOGIN_USER ? 0700 : 0755);
    return check_result(result < 0 ? result : regul_replace_file(path, text, strlen(text)), "write", path,
                        scope);
}

static bool remove_file(const char *path, enum login_scope scope)
{
    return check_result(unlink(path) < 0 && errno != ENOENT ? -errno : 0, "remove", path, scope);
}

static bool is_system_hook(const char *path)
{
    char target[PATH_MAX] = "";
    return readlink(path, target, sizeof target - 1) > 0 && strcmp(target, SYSTEM_HOOK_TARGET) == 0;
}

static bool set_system_hook(bool wanted)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" LOGIN_SYSTEM_HOOK, regul_root());
    if (is_system_hook(path) == wanted)
        return true;
    if (!wanted)
        return remove_file(path, LOGIN_SYSTEM);
    int result = regul_make_parents(path, 0755);
    if (result == 0 && symlink(SYSTEM_HOOK_TARGET, path) < 0)
        result = -errno;
    if (result != -EEXIST)
        return check_result(result, "create", path, LOGIN_SYSTEM);
    regul_message("%s exists, and regul did not make it. Move it away first.", path);
    return false;
}

/* Copies the lines that do not end with MARK. Returns the number of lines left out, or -errno. */
static int copy_unmarked(const char *path, FILE *out)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return errno == ENOENT ? 0 : -errno;
    char *line = NULL;
    size_t capacity = 0;
    int marked = 0;
    for (ssize_t length; (length = getline(&line, &capacity, in)) > 0;) {
        const char *at = strstr(line, MARK);
        if (at && strchr("\r\n", at[strlen(MARK)]))
            marked++;
        else
            fwrite(line, 1, length, out);
    }
    int result = feof(in) ? marked : -errno;
    free(line);
    fclose(in);
    return result;
}

/* Removes each line that ends with MARK. Appends line and MARK, unless line is NULL. Returns 0 or -errno. */
static int set_marked_line(const char *path, const char *line)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return -errno;
    int result = copy_unmarked(path, out);
    if (line && fflush(out) == 0)
        fprintf(out, "%s%s %s\n", size && text[size - 1] != '\n' ? "\n" : "", line, MARK);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        result = -ENOMEM;
    if (result > 0 || (result == 0 && line))
        result = regul_replace_file(path, text, size);
    free(text);
    return result;
}

const char *login_hook(char line[LOGIN_HOOK_BYTES], const char *script)
{
    char quoted[WORDS_QUOTED_BYTES];
    words_escape_single(quoted, script);
    snprintf(line, LOGIN_HOOK_BYTES, "if [ -r '%s' ]; then . '%s'; fi", quoted, quoted);
    return line;
}

/* Adds a line that sources the script to the user's profiles, or removes it if script is NULL. */
static bool set_user_hooks(const char *script)
{
    char line[LOGIN_HOOK_BYTES];
    login_hook(line, script ? script : "");
    for (size_t i = 0; i < REGUL_COUNT(profiles); i++) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s/%s", getenv("HOME"), profiles[i]);
        bool had_text = stat(path, &status) == 0 && status.st_size > 0;
        if (access(path, F_OK) < 0 && (i > 0 || !script))
            continue;
        if (!check_result(set_marked_line(path, script ? line : NULL), "change", path, LOGIN_USER))
            return false;
        if (i == 0 && had_text && lstat(path, &status) == 0 && status.st_size == 0)
            unlink(path);
    }
    return true;
}

static bool set_hooks(enum login_scope scope, const char *script)
{
    return scope == LOGIN_USER ? set_user_hooks(script) : set_system_hook(script != NULL);
}

bool login_is_enabled(enum login_scope scope)
{
    char path[PATH_MAX];
    return switch_path(path, scope, REGUL_LOGIN_FILE) == 0 && access(path, F_OK) == 0;
}

bool login_user_opted_out(void)
{
    char path[PATH_MAX];
    return switch_path(path, LOGIN_USER, REGUL_OFF_FILE) == 0 && access(path, F_OK) == 0;
}

bool login_locate_script(char script[PATH_MAX], enum login_scope scope)
{
    return locate(script, scope, REGUL_LOGIN_FILE);
}

void login_read_library(char library[PATH_MAX], const char *script)
{
    static const char test[] = "if [ -r ";
    char line[WORDS_QUOTED_BYTES + 32];
    const char *word = NULL;
    FILE *in = fopen(script, "re");
    while (in && !word && fgets(line, sizeof line, in))
        if (strncmp(line, test, strlen(test)) == 0)
            word = words_next(&(char *){line + strlen(test)});
    snprintf(library, PATH_MAX, "%s", word ? word : "");
    if (in)
        fclose(in);
}

bool login_enable(enum login_scope scope, const char *library)
{
    char script[PATH_MAX], off[PATH_MAX], quoted[WORDS_QUOTED_BYTES],
        text[2 * WORDS_QUOTED_BYTES + sizeof SCRIPT];
    if (!locate(script, scope, REGUL_LOGIN_FILE) || !locate(off, scope, REGUL_OFF_FILE))
        return false;
    words_escape_single(quoted, library);
    snprintf(text, sizeof text, SCRIPT, quoted, quoted);
    umask(022); /* every user's login must be able to read the system's files */
    return set_hooks(scope, script) && write_file(script, text, scope) && remove_file(off, scope);
}

bool login_disable(enum login_scope scope)
{
    char script[PATH_MAX], off[PATH_MAX];
    if (!locate(script, scope, REGUL_LOGIN_FILE) || !locate(off, scope, REGUL_OFF_FILE) ||
        !remove_file(script, scope))
        return false;
    if (scope == LOGIN_USER && login_is_enabled(LOGIN_SYSTEM) && !write_file(off, "", scope))
        return false;
    if (!set_hooks(scope, NULL))
        regul_message("the hook that is left there does nothing, and you may delete it.");
    return true;
}
