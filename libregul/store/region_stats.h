/* Each process's statistics of its regions. Under 'regul run' they are in a mapped file, so the summary
 * survives a crash, a signal or exec. The file lasts for one run, and is read by the same build only. */
#pragma once

#include "libregul/policy/types.h"

/* Names the folder that receives one file from each process that starts a region. */
#define REGUL_STATS_VARIABLE "REGUL_LEDGER"

enum regul_runtime_kind {
    REGUL_LIBGOMP,
    REGUL_LIBOMP,
};

/* Why a region has the cores that it has. */
enum regul_reason {
    REGUL_WHY_UNDECIDED,    /* too few calls, or too little time, to estimate it */
    REGUL_WHY_SCALES,       /* every core is worth using */
    REGUL_WHY_FASTER,       /* it is no slower on fewer cores */
    REGUL_WHY_LOW_GAIN,     /* a core adds less than --min-gain, and a job or program waits */
    REGUL_WHY_MAX_SLOWDOWN, /* it would give up a core, but --max-slowdown forbids it */
    REGUL_WHY_LIMIT,        /* a CPU quota or the daemon allows no more */
    REGUL_WHY_PINNED,       /* --cores */
    REGUL_WHY_OBSERVED,     /* --observe */
    REGUL_WHY_ONE_THREAD,   /* its team has one thread */
    REGUL_WHY_ONE_CORE,     /* the program may use only one core */
    REGUL_WHY_BOUND,        /* the user asked for active waiting */
    REGUL_WHY_EXEMPT,       /* the configuration exempts it, or regul is switched off */
    REGUL_WHY_CONTENTION,   /* other programs compete for the cores */
    REGUL_WHY_MIXED,        /* its calls differ, and so do their cores */
    REGUL_WHY_SPINS,        /* regul cannot stop this runtime's idle threads from spinning */
    REGUL_WHY_REFUSED,      /* the kernel refused to change the threads' CPUs */
    REGUL_WHY_NEIGHBOURS,   /* the short regions of its phase are faster together on those cores */
    REGUL_WHY_GANG,         /* it takes turns on all the cores with other programs */
    REGUL_WHY_RANKS,        /* it has its rank's part of the node, and what it can borrow */
    REGUL_WHY_COUNT,
};

#define REGUL_STATS_CALLERS 12

/* A process has one entry for each region, team size and thread that starts it. */
struct regul_region_stats {
    uint32_t next, object; /* offsets in the file: of the next entry, and of the object's path */
    uint64_t offset;       /* the outlined function's address as its object's symbols give it */
    uint64_t calls[REGUL_WAY_COUNT];
    int64_t time_ns;
    int64_t way_ns[REGUL_WAY_COUNT]; /* the same time, by how the calls began */
    int64_t core_ns;                 /* each call's time, times its cores */
    int64_t freed_ns;                /* each call's time, times the cores that it gave up */
    int64_t open_since_ns;           /* when the timed call that still runs began, or 0 */
    float speedup;  /* on full_cores against the team folded onto one core, or 0 if unknown */
    int32_t thread; /* the id of the thread that added the entry */
    uint16_t team;
    uint16_t full_cores;  /* what it would occupy without regul */
    uint16_t cores;       /* the current choice, apart from trials */
    uint8_t way;          /* enum regul_way of that choice */
    uint8_t reason;       /* enum regul_reason */
    uint8_t runtime;      /* enum regul_runtime_kind */
    uint8_t predicted;    /* the speedup comes from the counter model, or from trials on more than one core */
    uint8_t rough;        /* the speedup comes from only a trial or two */
    char not_carried[96]; /* completes "Not carried, because ...", or is "" if carry is possible */
    struct regul_savings_stats savings;
    struct {             /* the calls that led to its first call, the nearest first */
        uint32_t object; /* from regul_stats_add_object, or 0 */
        uint32_t offset;
    } callers[REGUL_STATS_CALLERS];
};

/* What a process did as a balanced MPI rank, or the sum over several. It is zero for any other process. */
struct regul_rank_stats {
    int32_t ranks, launch_ranks;
    bool bound;          /* there are other ranks on its node, but none that shares its CPUs */
    bool confined;       /* it has had a team that is larger than its part of the node */
    int64_t waited_ns;   /* in long waits, while another rank on the node computed */
    int64_t lent_ns;     /* the time for which it lent its cores, times their number */
    int64_t borrowed_ns; /* the same for those that it borrowed */
    int64_t saved_ns;    /* by those, if its regions scale perfectly */
};

struct regul_process_stats {
    uint64_t magic;
    int64_t seen_ns; /* the last time at which it was known to be running */
    uint32_t first;  /* the offset of the first entry */
    int32_t pid;
    int32_t usable_cores;
    float quota;           /* the cgroup's or Slurm's, in CPUs, or 0 */
    int32_t unfitted_team; /* a default team that --fit would have made smaller, or 0 */
    struct regul_rank_stats rank;
    char note[236]; /* what the user should know about this process, or "" */
};

/* Starts this process's statistics, in private memory if no file is asked for or can be made. Call it again
 * in a forked child. */
struct regul_process_stats *regul_stats_open(void);

/* Adds an entry. An object of "" stands for all regions beyond the limit. If the disk is full the entry is
 * private. Returns NULL only if there is no memory. Not thread-safe: callers must serialize. */
struct regul_region_stats *regul_stats_add(const char *object, uint64_t offset);

/* Returns the offset of an object's path, or 0 if no file holds it. Serialize it with regul_stats_add. */
uint32_t regul_stats_add_object(const char *object);

/* Makes this process's file visible in another rank's folder too. The folder may be "". */
void regul_stats_share(const char *folder);

/* Whether this process's statistics are in a file, which somebody will read. */
bool regul_stats_is_file(void);

/* The path at an offset from regul_stats_add_object. It is valid while a visitor runs. */
static inline const char *regul_stats_object(const struct regul_process_stats *process, uint32_t link)
{
    return (const char *)process + link;
}

/* Called once for each process with region NULL, and then once for each of its regions. */
typedef void regul_stats_visitor(void *context, const struct regul_process_stats *process,
                                 const struct regul_region_stats *region, const char *object);

/* Visits every process's file in a folder, and skips what is damaged. Returns their number, or -errno.
 * "shared" includes the files that other ranks have shared. */
int regul_stats_read(const char *folder, bool shared, regul_stats_visitor *visit, void *context);
