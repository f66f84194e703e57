#include "cli/switch/preloads.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/switch/places.h"
#include "cli/switch/scan.h"
#include "cli/switch/words.h"
#include "libregul/base/paths.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"

#define SCAN(...) (&(struct scan){.found = found, __VA_ARGS__})

/* Returns what follows the prefix, or NULL if the text does not start with it. */
static char *after(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void assign_words(struct scan *scan, char *words)
{
    for (char *word; (word = words_next(&words));)
        scan_assign(scan, word);
}

/* Shells */

static void add_script(struct scan *scan, const char *script)
{
    char library[PATH_MAX];
    login_read_library(library, script);
    struct preload *preload = scan_add(scan, library);
    preload->conditional = preload->obeys_switch = true;
}

static void read_profile(struct scan *scan, char *line)
{
    char path[PATH_MAX];
    const char *previous = "";
    for (char *word; (word = words_next(&line)); previous = word) {
        const char *name = strstr(word, "/regul/" REGUL_LOGIN_FILE);
        const char *in_home = after(word, word[0] == '~' ? "~/" : "$HOME/");
        if (name && (strcmp(previous, ".") == 0 || strcmp(previous, "source") == 0))
            add_script(scan, in_home ? place_in_home(path, in_home) : word);
    }
}

/* Most of these files return early if the shell is not interactive. */
static void read_shell_rc(struct scan *scan, char *line)
{
    bool returns = strstr(line, "return");
    char *copy = returns ? strdup(line) : NULL, *cursor = copy;
    read_profile(scan, line);
    for (char *word; cursor && (word = words_next(&cursor));)
        if (!scan->obstacle && (strcmp(word, "return") == 0 || strstr(word, ")return")))
            scan->obstacle = "the file may return before that line";
    free(copy);
}

static void find_logins(struct preloads *found)
{
    char path[PATH_MAX];
    if (access(place_in_root(path, LOGIN_SYSTEM_HOOK), F_OK) == 0)
        add_script(SCAN(.scope = LOGIN_SYSTEM, .file = path), path);
    bool zsh = strcmp(place_user_shell(), "zsh") == 0, bash = strcmp(place_user_shell(), "bash") == 0;
    const char *name = zsh ? ".zprofile" : ".profile";
    if (bash && access(place_in_home(path, ".bash_login"), F_OK) == 0)
        name = ".bash_login";
    if (bash && access(place_in_home(path, ".bash_profile"), F_OK) == 0)
        name = ".bash_profile";
    scan_file(SCAN(.scope = LOGIN_USER), place_in_home(path, name), read_profile);
}

/* systemd */

static void read_systemd_variable(struct scan *scan, char *line)
{
    char *word = words_next(&line);
    if (word)
        scan_assign(scan, word);
}

static void read_generator(struct scan *scan, char *line)
{
    scan->conditional |= after(line, "[ -r ") != NULL;
    read_systemd_variable(scan, line);
}

static void read_manager_setting(struct scan *scan, char *line)
{
    char *words = after(line, "DefaultEnvironment=");
    if (words && !*words)
        scan_assign(scan, "LD_PRELOAD="); /* an empty value resets the list */
    else if (words)
        assign_words(scan, words);
}

static void visit_generator(struct scan *scan, const char *path)
{
    scan->conditional = false;
    scan->obstacle = access(path, X_OK) == 0 ? NULL : "the file is not executable";
    scan_file(scan, path, read_generator);
}

static void visit_manager_settings(struct scan *scan, const char *path)
{
    scan_file(scan, path, read_manager_setting);
}

static void visit_systemd_variables(struct scan *scan, const char *path)
{
    scan_file(scan, path, read_systemd_variable);
}

static void find_services(struct preloads *found)
{
    char folder[PATH_MAX];
    struct scan *scan = SCAN(.scope = LOGIN_SYSTEM);
    place_in_root(folder, "/etc/systemd/");
    scan_matches(scan, folder, "system.conf", visit_manager_settings);
    scan_matches(scan, folder, "system.conf.d/*.conf", visit_manager_settings);
    scan_matches(scan, folder, "system-environment-generators/*[!~]", visit_generator);
    if (!*place_in_user_config(folder, ""))
        return;
    scan = SCAN(.scope = LOGIN_USER);
    scan_matches(scan, folder, "systemd/user.conf", visit_manager_settings);
    scan_matches(scan, folder, "systemd/user.conf.d/*.conf", visit_manager_settings);
    scan_matches(scan, folder, "environment.d/*.conf", visit_systemd_variables);
}

/* cron */

/* Reads NAME = VALUE, where the value may be in quotes but has no escapes. Returns false for any other line.
 */
static bool assign_bare(struct scan *scan, char *line)
{
    size_t name_length = strcspn(line, " \t=");
    char *value = line + name_length + strspn(line + name_length, " \t");
    if (*value++ != '=')
        return false;
    value += strspn(value, " \t");
    size_t length = strlen(value);
    if (length > 1 && strchr("'\"", value[0]) && value[length - 1] == value[0]) {
        value[length - 1] = '\0';
        value++;
    }
    line[name_length] = '=';
    memmove(line + name_length + 1, value, strlen(value) + 1);
    scan_assign(scan, line);
    return true;
}

static void read_pam_variable(struct scan *scan, char *line)
{
    line[strcspn(line, "#")] = '\0';
    char *exported = after(line, "export ");
    assign_bare(scan, exported ? exported : line);
}

static void read_pam_rule(struct scan *scan, char *line)
{
    char path[PATH_MAX];
    const char *file = NULL;
    for (char *word; (word = words_next(&line));) {
        if (strcmp(basename(word), "pam_env.so") == 0)
            file = "/etc/environment";
        else if (file && after(word, "envfile="))
            file = after(word, "envfile=");
        else if (strcmp(word, "readenv=0") == 0)
            return;
    }
    if (file && strcmp(file, PLACE_CRON_VARIABLES) == 0)
        scan->found->pam_line = scan->line;
    if (file)
        scan_file(scan, place_in_root(path, file), read_pam_variable);
}

static void read_crontab(struct scan *scan, char *line)
{
    if (!assign_bare(scan, line) && !scan->current && !scan->obstacle)
        scan->obstacle = "it misses the jobs above that line";
}

static void visit_system_crontab(struct scan *scan, const char *path)
{
    scan->obstacle = "it reaches only the jobs of that file";
    scan_file(scan, path, read_crontab);
}

/* Only root can read the spool, so other users have to ask crontab. It prints nothing if there is none. */
static void find_user_crontab(struct preloads *found)
{
    static const char *const spools[] = {"/var/spool/cron/crontabs", "/var/spool/cron"};
    const struct passwd *user = getpwuid(getuid());
    char name[PATH_MAX], path[PATH_MAX];
    struct preloads before = *found;
    found->unreadable[0] = '\0';
    for (size_t i = 0; user && i < REGUL_COUNT(spools); i++) {
        snprintf(name, sizeof name, "%s/%s", spools[i], user->pw_name);
        scan_file(SCAN(.scope = LOGIN_USER), place_in_root(path, name), read_crontab);
    }
    if (found->unreadable[0]) {
        FILE *in = popen("crontab -l 2>/dev/null", "re");
        if (!in)
            return;
        scan_stream(SCAN(.scope = LOGIN_USER), in, "crontab -l", read_crontab);
        pclose(in);
    }
    memcpy(found->unreadable, before.unreadable, PATH_MAX);
}

static void find_cron(struct preloads *found)
{
    char path[PATH_MAX];
    scan_file(SCAN(.scope = LOGIN_SYSTEM), place_of_cron_pam(path), read_pam_rule);
    visit_system_crontab(SCAN(.scope = LOGIN_SYSTEM), place_in_root(path, "/etc/crontab"));
    scan_matches(SCAN(.scope = LOGIN_SYSTEM), regul_root(), "/etc/cron.d/*", visit_system_crontab);
    find_user_crontab(found);
}

/* sshd */

static const char in_match[] = "it is in a Match block";

static scan_reader read_sshd_setting;

/* A Match block ends with its file. */
static void visit_sshd_settings(struct scan *scan, const char *path)
{
    const char *outer = scan->obstacle;
    scan_file(scan, path, read_sshd_setting);
    if (scan->obstacle == in_match)
        scan->obstacle = outer;
}

static void read_sshd_setting(struct scan *scan, char *line)
{
    char folder[PATH_MAX];
    size_t length = strcspn(line, " \t=");
    char *words = line + length + strspn(line + length, " \t=");
    line[length] = '\0';
    if (strcasecmp(line, "Include") == 0) {
        for (char *word; (word = words_next(&words));)
            scan_matches(scan, place_in_root(folder, word[0] == '/' ? "" : "/etc/ssh/"), word,
                         visit_sshd_settings);
    } else if (strcasecmp(line, "Match") == 0 && !scan->obstacle) {
        scan->obstacle = in_match;
    } else if (strcasecmp(line, "SetEnv") == 0) {
        assign_words(scan, words);
        if (!scan->obstacle)
            scan->obstacle = "sshd uses only its first SetEnv line";
    }
}

static void find_shell_rc(struct preloads *found, enum login_scope scope, const char *shell, const char *path)
{
    bool used = strcmp(place_user_shell(), shell) == 0;
    scan_file(SCAN(.scope = scope, .obstacle = used ? NULL : "your shell does not read that file"), path,
              read_shell_rc);
}

static void find_ssh(struct preloads *found)
{
    char path[PATH_MAX];
    visit_sshd_settings(SCAN(.scope = LOGIN_SYSTEM), place_in_root(path, "/etc/ssh/sshd_config"));
    find_shell_rc(found, LOGIN_SYSTEM, "bash", place_in_root(path, "/etc/bash.bashrc"));
    find_shell_rc(found, LOGIN_USER, "bash", place_in_home(path, ".bashrc"));
    find_shell_rc(found, LOGIN_USER, "zsh", place_in_home(path, ".zshenv"));
}

void preloads_find(struct preloads *found, enum preload_target target)
{
    static void (*const finders[PRELOAD_TARGETS])(struct preloads *) = {
        [PRELOAD_LOGINS] = find_logins,
        [PRELOAD_SERVICES] = find_services,
        [PRELOAD_CRON] = find_cron,
        [PRELOAD_SSH] = find_ssh,
    };
    *found = (struct preloads){0};
    finders[target](found);
}
