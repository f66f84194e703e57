#include "ompt_tool/control/ranks.h"

#include <stdio.h>
#include <string.h>

#include "libregul/base/hash.h"
#include "libregul/base/util.h"
#include "libregul/policy/balance.h"
#include "libregul/sys/load.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/process/system_calls.h"

struct regul_rank_table rank_table;
atomic_int ranks_own_cores, ranks_refreshed_cpus;

static uint64_t whole_node_key; /* the cpus_key of a rank that is not bound */

/* The ranks that may use the same CPUs as this one. */
struct group {
    int count, own;
    struct regul_rank_demand demands[REGUL_MAX_NODE_RANKS];
};

static uint64_t key_of(const cpu_set_t *cpus)
{
    return regul_hash_bytes(REGUL_HASH_START, cpus, sizeof *cpus);
}

/* A rank without regul keeps a part too, unless the launcher binds the ranks. */
static void read_group(struct group *group)
{
    uint64_t own_key = rank_table.own->cpus_key;
    group->count = group->own = 0;
    for (int i = 0; i < rank_table.count; i++) {
        const struct regul_rank *rank = &rank_table.memory->ranks[i];
        enum regul_rank_state state = rank->state;
        if (rank == rank_table.own)
            group->own = group->count;
        else if ((state > REGUL_RANK_ABSENT ? rank->cpus_key : whole_node_key) != own_key)
            continue;
        group->demands[group->count++] =
            (struct regul_rank_demand){state > REGUL_RANK_BUSY, (short)rank->team};
    }
}

/* Under a quota there are fewer cores than CPUs, and each core stands for several of them. */
static void add_cpus(cpu_set_t *cpus, const short *order, int core, const struct regul_machine *machine)
{
    struct regul_part part = regul_balance_part(core, machine->usable, machine->cpus);
    for (int place = part.first; place < part.first + part.count; place++)
        CPU_SET(order[place], cpus);
}

static bool any_other_computes(void)
{
    for (const struct regul_rank *rank = rank_table.memory->ranks;
         rank < rank_table.memory->ranks + rank_table.count; rank++)
        if (rank != rank_table.own && rank->state == REGUL_RANK_BUSY && rank->long_waits == 0)
            return true;
    return false;
}

static void divide_cores(struct grant *grant, struct group *group)
{
    pthread_mutex_lock(&process_lock);
    const struct regul_machine machine = process_machine;
    pthread_mutex_unlock(&process_lock);
    short users[REGUL_MAX_CORES], order[CPU_SETSIZE];
    struct regul_part part = regul_balance_part(group->own, group->count, machine.usable);
    grant->own_cores = part.count;

    group->demands[group->own].lends = true;
    regul_balance(group->demands, group->count, machine.usable, users);
    for (int core = part.first; core < part.first + part.count; core++)
        grant->taken_cores += users[core] != REGUL_NO_RANK;

    group->demands[group->own].lends = false;
    grant->borrowers = regul_balance(group->demands, group->count, machine.usable, users);
    users[part.first] = (short)group->own; /* with more ranks than cores, it has several owners */
    regul_order_cpus(&machine.allowed, order);
    for (int core = 0; core < machine.usable; core++)
        if (users[core] == group->own) {
            grant->cores++;
            add_cpus(&grant->cpus, order, core, &machine);
        }
}

bool ranks_update_grant(struct grant *grant)
{
    unsigned epoch = rank_table.memory->epoch;
    if (grant->cores && grant->epoch == epoch)
        return false;
    struct group group;
    read_group(&group);
    *grant = (struct grant){.epoch = epoch, .others_compute = any_other_computes()};
    divide_cores(grant, &group);
    return true;
}

/* Slurm's allotment is the task's own already, and the other settings say how to run every region. */
static bool may_divide(void)
{
    const struct regul_settings *settings = &process.settings;
    return !process_machine.allotted && !settings->cores && !settings->shrink && !process.shuffle_seed;
}

void ranks_refresh(void)
{
    SYSTEM_CALLS_OR_RETURN();
    ranks_refreshed_cpus = process_machine.cpus;
    uint64_t key = key_of(&process_machine.allowed);
    if (atomic_exchange(&rank_table.own->cpus_key, key) != key)
        regul_rank_table_announce(&rank_table);
    struct group group;
    read_group(&group);
    int own_cores = regul_balance_part(group.own, group.count, process_machine.usable).count;
    own_cores = group.count > 1 && may_divide() ? own_cores : 0;
    if (atomic_exchange(&ranks_own_cores, own_cores) != own_cores)
        regul_rank_table_announce(&rank_table);
    process.stats->rank.bound = group.count == 1 && rank_table.count > 1;
}

bool ranks_join(void)
{
    SYSTEM_CALLS_OR_RETURN(false);
    struct regul_launcher launch;
    regul_launcher_read(&launch);
    if (!launch.node_size || !system_calls_are_safe(filter_probe_recording))
        return false;
    cpu_set_t online;
    regul_load_online_cpus(&online);
    whole_node_key = key_of(&online);
    struct regul_rank_table table = {0};
    int error = regul_rank_table_join(&table, &launch, key_of(&process_machine.allowed));
    if (error) {
        process_note("the ranks on its node cannot share %.120s: %s. A rank did not lend its cores",
                     table.path, strerror(-error));
        return false;
    }
    const char *folder = regul_variable(REGUL_STATS_VARIABLE);
    if (launch.rank == 0 && folder)
        snprintf(table.memory->summary_folder, PATH_MAX, "%s", folder);
    process.stats->rank = (struct regul_rank_stats){.ranks = 1, .launch_ranks = launch.size};
    rank_table = table;
    return true;
}

void ranks_start(void)
{
    SYSTEM_CALLS_OR_RETURN();
    regul_rank_table_close(&rank_table);
    regul_stats_share(rank_table.memory->summary_folder);
    ranks_refresh();
}

void ranks_set_state(enum regul_rank_state state)
{
    if (atomic_exchange(&rank_table.own->state, state) != state)
        regul_rank_table_announce(&rank_table);
}

void ranks_set_team(int team)
{
    if (atomic_exchange(&rank_table.own->team, team) != team)
        regul_rank_table_announce(&rank_table);
}

void ranks_after_fork(void)
{
    regul_descriptor_close(&rank_table.file);
    rank_table.own = NULL;
    ranks_own_cores = 0;
}
