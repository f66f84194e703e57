#include "report/analysis/causes.h"

#include <math.h>
#include <string.h>

/* Parts of a region's core time. */
#define LEAST_LOSS 0.1   /* it must lose this much to be a finding */
#define CLEAR_LOSS 0.2   /* cores that differ in speed from moment to moment can look like a smaller loss */
#define CLEAR_SLOWED 0.3 /* the same for slowed work, which rests on a few trials */

#define OVERSUBSCRIBED 0.2 /* the part of its work spent waiting for a CPU that gives this cause */
#define CROWDED 0.3        /* or the part of the time in which regul gave way to other programs */
#define SHORT_CALL_NS 20e3 /* a call with less work than this is too short */
/* So is one that loses most to the fork, and has less work than this for each core between two barriers. */
#define SHORT_SHARE_NS 25e3
#define SLOWER 0.9 /* memory bandwidth alone cannot explain a speedup below this */
#define FASTER 1.1 /* shared cache lines hardly allow one above this */

struct evidence {
    const struct cube *cube;
    const struct region_sums *sums;
    const struct region_facts *facts;
    struct losses losses;
};

static double worst_loss_ns(const struct losses *losses)
{
    return fmax(fmax(losses->uneven_ns, losses->lock_ns), fmax(losses->fork_ns, losses->slowed_ns));
}

static bool is_short(const struct losses *losses)
{
    return losses->call_work_ns < SHORT_CALL_NS;
}

static bool has_too_many_threads(const struct region_facts *facts)
{
    double cores = number_in(facts->entry, "full_cores");
    return cores >= 1 && number_in(facts->entry, "team") > cores;
}

/* Each of these names its cause and returns true, if the evidence shows it. */

/* Threads that wait for a CPU before their work begins show only as a slow start. */
static bool explain_too_many_threads(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct losses *losses = &evidence->losses;
    const json_t *entry = evidence->facts->entry;
    bool queued = losses->queued >= OVERSUBSCRIBED;
    if (!has_too_many_threads(evidence->facts) ||
        !(queued || losses->basis != LOSSES_MEASURED || is_short(losses) ||
          worst_loss_ns(losses) == losses->fork_ns))
        return false;
    struct text detail = {""};
    if (is_short(losses))
        detail = text_format(", for only %s of work in a call", text_time(losses->call_work_ns / 1e9).text);
    else if (queued)
        detail =
            text_format(", and wait for one during %s of their work", text_percent(losses->queued, 1).text);
    diagnosis->cause = "oversubscribed";
    diagnosis->evidence =
        text_format("%.0f threads share %s%s.", number_in(entry, "team"),
                    text_count((size_t)number_in(entry, "full_cores"), "core", "cores").text, detail.text);
    diagnosis->advice = "Ask for no more threads than cores: see OMP_NUM_THREADS and num_threads.";
    return true;
}

static bool explain_busy_machine(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct losses *losses = &evidence->losses;
    if (evidence->sums->crowded >= CROWDED)
        diagnosis->evidence = text_format("It gave way to other programs on its cores for %s of the time.",
                                          text_percent(evidence->sums->crowded, 1).text);
    else if (losses->queued >= OVERSUBSCRIBED)
        diagnosis->evidence = text_format("Its threads wait for a CPU during %s of their work.",
                                          text_percent(losses->queued, 1).text);
    else
        return false;
    diagnosis->cause = "oversubscribed";
    diagnosis->advice = "Give each program or rank its own cores, or queue work with 'regul submit'.";
    return true;
}

/* The thread that gets a lock last also keeps the others waiting at the next barrier, for up to as long. */
static bool explain_lock_waits(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct losses *losses = &evidence->losses;
    if (losses->lock_ns < LEAST_LOSS * losses->whole_ns || 2 * losses->lock_ns < worst_loss_ns(losses))
        return false;
    diagnosis->cause = "contended";
    diagnosis->evidence = text_format("Its threads wait at locks and critical blocks for %s of their time.",
                                      text_percent(losses->lock_ns, losses->whole_ns).text);
    diagnosis->advice = "Use a reduction or per-thread data, or do less while holding the lock.";
    return true;
}

static bool explain_too_short(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct losses *losses = &evidence->losses;
    double steps = 1 + evidence->sums->barriers / fmax(evidence->sums->calls, 1);
    bool by_fork = worst_loss_ns(losses) == losses->fork_ns &&
                   losses->fork_ns >= CLEAR_LOSS * losses->whole_ns &&
                   losses->call_work_ns / steps / losses->cores < SHORT_SHARE_NS;
    if (!is_short(losses) && !by_fork)
        return false;
    struct text work = text_time(losses->call_work_ns / 1e9);
    diagnosis->cause = "too short";
    diagnosis->advice = "Parallelise an outer loop, merge regions, or add if() for small sizes.";
    if (losses->basis == LOSSES_HIDDEN) {
        diagnosis->evidence = text_format("A call has only %s of work. No call ran unfolded.", work.text);
    } else if (!is_short(losses) && steps >= 2) {
        diagnosis->evidence = text_format("A call has %.0f barriers, with only %s of work between two.",
                                          steps - 1, text_time(losses->call_work_ns / steps / 1e9).text);
        diagnosis->advice = "Merge loops, or add nowait where order allows.";
    } else {
        diagnosis->evidence = text_format("A call has only %s of work, and takes %s on %.0f cores.",
                                          work.text, text_time(losses->call_ns / 1e9).text, losses->cores);
    }
    return true;
}

/* The busiest thread may be another at each barrier, and then the threads' totals are even. */
static bool explain_uneven(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct losses *losses = &evidence->losses;
    const struct region_sums *sums = evidence->sums;
    if (worst_loss_ns(losses) != losses->uneven_ns || losses->uneven_ns < CLEAR_LOSS * losses->whole_ns)
        return false;
    double overall = sums->busiest_ns * sums->threads / fmax(sums->time_ns[METRIC_WORK], 1);
    double at_barriers = 1 + losses->uneven_ns / fmax(losses->work_ns + losses->lock_ns, 1);
    struct text who = text_format("which thread has the most work varies");
    if (overall - 1 >= (at_barriers - 1) / 2) {
        diagnosis->thread = sums->busiest;
        who = text_format("%s has %.1f times the mean work",
                          cube_thread_name(evidence->cube, sums->busiest).text, overall);
    }
    diagnosis->cause = "uneven";
    bool for_tasks = sums->time_ns[METRIC_TASK_WAIT] > sums->time_ns[METRIC_IMBALANCE];
    diagnosis->evidence =
        text_format("%s take %s of its time; %s.", for_tasks ? "Waits for tasks" : "Barriers",
                    text_percent(losses->uneven_ns, losses->whole_ns).text, who.text);
    diagnosis->advice = for_tasks
                            ? "Split the longest tasks, or wait only for those that are needed, with depend."
                            : "Try schedule(dynamic) or smaller pieces, and nowait where order allows.";
    return true;
}

static bool explain_slowed_work(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct losses *losses = &evidence->losses;
    if (worst_loss_ns(losses) != losses->slowed_ns ||
        losses->slowed_ns < (losses->modelled ? LEAST_LOSS : CLEAR_SLOWED) * losses->whole_ns)
        return false;
    double growth = losses->work_ns / fmax(losses->work_ns - losses->slowed_ns, 1);
    bool contended = !losses->modelled && growth > losses->cores / SLOWER;
    bool gains = losses->confirmed && growth < losses->cores / FASTER && losses->speedup > SLOWER;
    if (!contended && !losses->modelled && !gains)
        return false;
    diagnosis->cause = contended ? "contended" : "memory-bound";
    diagnosis->evidence = text_format(
        "%.0f cores give a %s speedup of %.2f: the same work takes %.1f times as long.", losses->cores,
        losses->modelled                   ? "predicted"
        : losses->basis == LOSSES_BY_CURVE ? "remembered"
                                           : "measured",
        losses->speedup, growth);
    diagnosis->advice = contended ? "Threads write shared cache lines: replace atomics, pad per-thread data."
                                  : "Move less data (fuse or block loops, narrower types); see 'regul mem'.";
    return true;
}

static bool explain_not_known(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct losses *losses = &evidence->losses;
    double worst_ns = worst_loss_ns(losses);
    struct text part = text_percent(worst_ns, losses->whole_ns);
    diagnosis->cause = "not known";
    if (losses->basis == LOSSES_HIDDEN) {
        bool forced = strcmp(text_in(evidence->facts->entry, "reason"), "pinned") == 0;
        diagnosis->evidence = text_format(
            "%s folded every call, so none was timed on %.0f cores. A call has %s of work.",
            forced ? "--cores" : "regul", losses->cores, text_time(losses->call_work_ns / 1e9).text);
        diagnosis->advice = forced ? "Record it without --cores to see what it loses on all of them."
                                   : "Record it with --observe to see what it loses on all of them.";
    } else if (losses->basis == LOSSES_BY_CURVE) {
        diagnosis->evidence =
            text_format("No call ran unfolded. The %s speedup on %.0f cores is %.2f.",
                        losses->modelled ? "predicted" : "remembered", losses->cores, losses->speedup);
        diagnosis->advice = "Record it with --observe to see its waits.";
    } else if (worst_ns == losses->slowed_ns && worst_ns > 0) {
        diagnosis->evidence =
            text_format("Its speedup on %.0f cores seems to be %.2f. Memory, shared cache lines or "
                        "a noisy machine could each cause that.",
                        losses->cores, losses->speedup);
        diagnosis->advice = "Record a longer run on an idle machine, or see 'regul mem'.";
    } else {
        diagnosis->evidence =
            text_format("Its largest loss is %s %s, which a noisy machine could cause too.", part.text,
                        worst_ns == losses->uneven_ns ? "at barriers"
                        : worst_ns == losses->lock_ns ? "at locks"
                                                      : "in starting and joining threads");
        diagnosis->advice = "Record it with --observe on an idle machine, and see whether that loss stays.";
    }
    return true;
}

struct diagnosis causes_diagnose(const struct cube *cube, const struct region_sums *sums,
                                 const struct region_facts *facts)
{
    static bool (*const explanations[])(struct diagnosis *, const struct evidence *) = {
        explain_too_many_threads, explain_busy_machine, explain_lock_waits, explain_too_short,
        explain_uneven,           explain_slowed_work,  explain_not_known};
    const struct evidence evidence = {cube, sums, facts, losses_find(sums, facts)};
    const struct losses *losses = &evidence.losses;
    bool hidden = losses->basis == LOSSES_HIDDEN;
    double queued = losses->basis != LOSSES_MEASURED && has_too_many_threads(facts)
                        ? fmax(losses->queued, 1 - losses->cores / losses->team)
                        : losses->queued;
    double excess_ns = fmax(losses->slowed_ns, queued * losses->work_ns);
    struct diagnosis diagnosis = {
        .severity_ns = losses->uneven_ns + losses->lock_ns + losses->fork_ns + excess_ns,
        .predicted = losses->basis != LOSSES_MEASURED || (losses->modelled && losses->slowed_ns > 0),
        .slowed_ns = losses->wide_work_ns * excess_ns / fmax(losses->work_ns, 1),
        .thread = CUBE_NONE};
    /* Where nothing shows what the other cores would do, or others had them, they are what is at stake. */
    if ((hidden || sums->crowded >= CROWDED) && losses->unused_ns > diagnosis.severity_ns) {
        diagnosis.severity_ns = losses->unused_ns;
        diagnosis.predicted = false;
    }
    if (diagnosis.severity_ns <= LEAST_LOSS * losses->whole_ns || sums->threads <= sums->masters)
        return diagnosis;
    for (size_t i = 0; !explanations[i](&diagnosis, &evidence); i++)
        continue;
    return diagnosis;
}
