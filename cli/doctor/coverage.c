#include "cli/doctor/coverage.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/switch/preloads.h"

enum verdict {
    LIBRARY_GONE,
    SWITCHED_OFF,
    OBSTRUCTED,
    COVERED,
};

static const char *const target_names[PRELOAD_TARGETS] = {
    [PRELOAD_LOGINS] = "Logins",
    [PRELOAD_SERVICES] = "systemd services",
    [PRELOAD_CRON] = "cron jobs",
    [PRELOAD_SSH] = "ssh commands",
};

/* The machine's services run as other users, so the caller's own switch does not apply to them. */
static bool is_switched_on(const struct preload *preload, enum preload_target target)
{
    if (target == PRELOAD_SERVICES && preload->scope == LOGIN_SYSTEM)
        return login_is_enabled(LOGIN_SYSTEM);
    return login_is_enabled(LOGIN_USER) || (login_is_enabled(LOGIN_SYSTEM) && !login_user_opted_out());
}

static enum verdict judge(const struct preload *preload, enum preload_target target)
{
    if (!preload->library[0])
        return SWITCHED_OFF;
    if (access(preload->library, R_OK) < 0)
        return LIBRARY_GONE;
    if (preload->obeys_switch && !is_switched_on(preload, target))
        return SWITCHED_OFF;
    return preload->obstacle ? OBSTRUCTED : COVERED;
}

static void append_place(struct doctor_finding *finding, const struct preload *preload)
{
    finding_append(finding, " %s", preload->file);
    if (preload->line)
        finding_append(finding, ":%d", preload->line);
}

static void explain(struct doctor_finding *finding, const struct preload *preload, enum verdict verdict)
{
    append_place(finding, preload);
    if (verdict == LIBRARY_GONE) {
        finding_append(finding, " names %s, which is gone.", preload->library);
        finding_advise(
            finding, preload->conditional ? DOCTOR_NOTE : DOCTOR_PROBLEM,
            preload->conditional
                ? "Run 'regul enable' again. With --print-lines it shows the current lines."
                : "The loader may warn at every command there. Delete the line, or replace it with that "
                  "of 'regul enable --print-lines'.");
    } else if (verdict == SWITCHED_OFF) {
        finding_append(finding, " does nothing while the switch is off.");
    } else if (verdict == OBSTRUCTED) {
        finding_append(finding, " preloads the library, but %s.", preload->obstacle);
        finding_advise(finding, DOCTOR_NOTE, "Compare it with 'regul enable --print-lines'.");
    } else {
        finding_append(finding, " preloads the library%s.", preload->scope == LOGIN_USER ? " for you" : "");
        if (!preload->obeys_switch)
            finding_advise(finding, DOCTOR_NOTE,
                           "Set " LOGIN_STARTED_BY " there too, or 'regul disable' cannot keep it off.");
    }
}

static void check(struct doctor_finding *finding, enum preload_target target)
{
    struct preloads found;
    preloads_find(&found, target);
    struct preload *cover = NULL;
    for (int i = 0; i < found.count && !cover; i++)
        if (judge(&found.at[i], target) == COVERED)
            cover = &found.at[i];
    bool unknown = !cover && found.unreadable[0];
    finding_append(finding, "%s %s covered.", target_names[target],
                   cover     ? "are"
                   : unknown ? "may not be"
                             : "are not");
    for (int i = 0; i < found.count; i++) {
        enum verdict verdict = judge(&found.at[i], target);
        if (!cover || cover == &found.at[i] || verdict == LIBRARY_GONE)
            explain(finding, &found.at[i], verdict);
    }
    if (unknown)
        finding_append(finding, " You cannot read %s.", found.unreadable);
    if (!cover && !found.count)
        finding_append(finding, " See 'regul enable%s'.", target == PRELOAD_LOGINS ? "" : " --print-lines");
    finding_set_fact(finding, "covered", unknown ? json_null() : json_boolean(cover != NULL));
    finding_set_fact(finding, "scope",
                     cover ? json_string(cover->scope == LOGIN_USER ? "user" : "machine") : json_null());
    finding_set_fact(finding, "file", cover ? finding_text_or_null(cover->file) : json_null());
    free(found.at);
}

void coverage_check_logins(struct doctor_finding *finding)
{
    check(finding, PRELOAD_LOGINS);
}

void coverage_check_services(struct doctor_finding *finding)
{
    check(finding, PRELOAD_SERVICES);
}

void coverage_check_cron(struct doctor_finding *finding)
{
    check(finding, PRELOAD_CRON);
}

void coverage_check_ssh(struct doctor_finding *finding)
{
    check(finding, PRELOAD_SSH);
}
