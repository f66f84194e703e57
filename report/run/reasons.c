#include "report/run/reasons.h"

/* After this many observations, a region with calls of steady length has had a trial or been denied one. */
#define MANY_OBSERVATIONS 16

const char *const regul_way_names[REGUL_WAY_COUNT] = {"parallel", "turns", "carry", "shrink"};
const char *const regul_way_prefixes[REGUL_WAY_COUNT] = {"", "turns: ", "carry: ", "shrunk: "};

/* A new name also belongs in docs/formats.md and report/page/base.js. */
const struct regul_reason_text regul_reasons[REGUL_WHY_COUNT] = {
    [REGUL_WHY_UNDECIDED] = {"unjudged", "no clear verdict yet",
                             "no trial showed clearly that fewer cores are as fast"},
    [REGUL_WHY_SCALES] = {"scales", "every core pays", "the regions are fastest on all their cores"},
    [REGUL_WHY_FASTER] = {"faster", "no slower when folded", "the regions take about as long on fewer cores"},
    [REGUL_WHY_LOW_GAIN] = {"low_gain", "gains under --min-gain",
                            "the regions gave cores to others that waited"},
    [REGUL_WHY_MAX_SLOWDOWN] = {"max_slowdown", "kept by --max-slowdown",
                                "--max-slowdown kept the regions on their cores"},
    [REGUL_WHY_LIMIT] = {"limit", "quota, Slurm or daemon", "a quota, Slurm or the daemon set the cores"},
    [REGUL_WHY_PINNED] = {"pinned", "set by --cores", "--cores set the cores"},
    [REGUL_WHY_OBSERVED] = {"observed", "only observed", "--observe changes nothing"},
    [REGUL_WHY_ONE_THREAD] = {"one_thread", "its team is one thread", "the regions run on one thread anyway"},
    [REGUL_WHY_ONE_CORE] = {"one_core", "only one core is usable", "the program may use only one core"},
    [REGUL_WHY_BOUND] = {"bound", "active waiting is set",
                         "OMP_WAIT_POLICY, GOMP_SPINCOUNT, KMP_BLOCKTIME or KMP_LIBRARY asks for active "
                         "waiting. Unset it to let regul fold"},
    [REGUL_WHY_EXEMPT] = {"exempt", "exempt, or switched off",
                          "the regions are exempt, or regul is switched off"},
    [REGUL_WHY_CONTENTION] = {"crowd", "others want the cores", "the regions left cores to other programs"},
    [REGUL_WHY_MIXED] = {"mixed", "varies with the call",
                         "only a small part of the calls' time gains from fewer cores"},
    [REGUL_WHY_SPINS] = {"spins", "cannot stop its spinning",
                         "regul cannot stop this runtime's idle threads from spinning. Set "
                         "OMP_WAIT_POLICY=passive to let it fold"},
    [REGUL_WHY_REFUSED] = {"refused", "kernel refused to pin it",
                           "the kernel refused to change the threads' CPUs"},
    [REGUL_WHY_NEIGHBOURS] = {"neighbours", "best with its neighbours",
                              "the short regions are about as fast on the cores that they share"},
    [REGUL_WHY_GANG] = {"gang", "shares all cores in turn",
                        "the regions took turns on all the cores with other programs"},
    [REGUL_WHY_RANKS] = {"ranks", "its part of the node", "the ranks divided the node's cores"},
};

static const struct regul_reason_text
    too_many = {"unjudged", "too many regions to try", "the program has more regions than regul tells apart"},
    too_few = {"unjudged", "too few calls to try",
               "the regions were called too few times to try fewer cores"},
    too_costly = {"unjudged", "a trial costs too much",
                  "a trial on fewer cores would have cost too much of so short a run"},
    too_varied = {"unjudged", "calls too varied to try", "the calls vary too much in length to compare them"};

const struct regul_reason_text *regul_reason_of(const struct regul_region_total *total)
{
    const struct regul_region_stats *entry = &total->longest;
    if (entry->reason != REGUL_WHY_UNDECIDED || entry->savings.tried || entry->speedup > 0)
        return &regul_reasons[entry->reason];
    if (!total->object[0])
        return &too_many;
    if (entry->savings.unaffordable)
        return &too_costly;
    return entry->savings.observations >= MANY_OBSERVATIONS ? &too_varied : &too_few;
}

const char *regul_why_not_carried(const struct regul_region_total *total)
{
    const struct regul_region_stats *entry = &total->longest;
    if (entry->way == REGUL_WAY_SHRINK || entry->reason == REGUL_WHY_OBSERVED ||
        entry->reason == REGUL_WHY_ONE_THREAD || entry->reason == REGUL_WHY_EXEMPT)
        return NULL;
    if (entry->not_carried[0])
        return entry->not_carried;
    bool midway = entry->way == REGUL_WAY_TURNS && entry->savings.intervals;
    return midway ? "it is folded in the middle of a long call" : NULL;
}
