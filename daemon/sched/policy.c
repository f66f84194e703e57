#include "daemon/sched/policy.h"

#include "daemon/sched/placement.h"
#include "daemon/sched/speedup.h"
#include "libregul/base/util.h"

#define ANY_USER (-1)

static struct policy_program *programs_end(const struct policy *policy)
{
    return policy->programs + policy->program_count;
}

static void add_up_demand(struct policy *policy)
{
    for (struct policy_user *user = policy->users; user < policy->users + policy->user_count; user++)
        *user = (struct policy_user){
            .ready = user->ready, .overdue = user->overdue, .usage = user->usage, .demand = user->ready};
    for (struct policy_program *program = policy->programs; program < programs_end(policy); program++) {
        struct policy_user *user = &policy->users[program->user];
        user->program_demand += program->claim.wanted_cores;
        user->demand += program->claim.wanted_cores;
        user->memory_bound |= program->claim.memory_bound;
    }
    for (struct policy_job *job = policy->jobs; job < policy->jobs + policy->job_count; job++) {
        policy->users[job->user].demand += job->width;
        job->run = job->too_heavy = false;
    }
}

/* Between equal shares, a user who needs the core for a program wins: programs cannot be stopped. */
static bool is_needier(const struct policy_user *a, const struct policy_user *b)
{
    if (a->share != b->share)
        return a->share < b->share;
    if ((a->share < a->program_demand) != (b->share < b->program_demand))
        return a->share < a->program_demand;
    return a->usage < b->usage;
}

static void share_among_users(struct policy *policy)
{
    for (int left = policy->capacity; left > 0; left--) {
        struct policy_user *neediest = NULL;
        for (struct policy_user *user = policy->users; user < policy->users + policy->user_count; user++)
            if (user->share < user->demand && (!neediest || is_needier(user, neediest)))
                neediest = user;
        if (!neediest)
            return;
        neediest->share++;
    }
}

static void give_to_programs(struct policy *policy, int user, int room)
{
    while (room > 0) {
        struct policy_program *wanting[SPEEDUP_MAX_PROGRAMS];
        struct speedup_bid bids[SPEEDUP_MAX_PROGRAMS];
        int count = 0, before = room;
        for (struct policy_program *program = policy->programs; program < programs_end(policy); program++)
            if ((user == ANY_USER || program->user == user) && program->cores < program->claim.wanted_cores &&
                count < SPEEDUP_MAX_PROGRAMS) {
                wanting[count] = program;
                bids[count++] = (struct speedup_bid){.claim = &program->claim, .cores = program->cores};
            }
        speedup_split(bids, count, room);
        for (int i = 0; i < count; i++) {
            wanting[i]->cores += bids[i].extra_cores;
            policy->users[wanting[i]->user].used += bids[i].extra_cores;
            room -= bids[i].extra_cores;
        }
        if (room == before)
            return;
    }
}

static void allot_programs(struct policy *policy)
{
    for (struct policy_program *program = policy->programs; program < programs_end(policy); program++) {
        program->cores = program->claim.wanted_cores > 0;
        policy->users[program->user].used += program->cores;
    }
    for (struct policy_user *user = policy->users; user < policy->users + policy->user_count; user++)
        give_to_programs(policy, (int)(user - policy->users), user->share - user->used);
}

/* Counts the cores that programs still occupy beyond their grants. Jobs do not get those yet. */
static int cores_over_grant(const struct policy *policy, int user)
{
    int over = 0;
    for (struct policy_program *program = policy->programs; program < programs_end(policy); program++)
        if (user == ANY_USER || program->user == user)
            over += MAX(program->claim.cores - program->cores, 0);
    return over;
}

static int unused_cores(const struct policy *policy)
{
    int unused = policy->capacity;
    for (struct policy_user *user = policy->users; user < policy->users + policy->user_count; user++)
        unused -= user->used;
    return unused;
}

static int equal_share(const struct policy *policy)
{
    int users = 0;
    for (struct policy_user *user = policy->users; user < policy->users + policy->user_count; user++)
        users += user->demand > 0;
    return MAX(policy->capacity / MAX(users, 1), 1);
}

/* A claim to be memory-bound cannot be checked. So it restricts another user's heavy jobs only when that user
 * already has an equal share. */
static void try_job(struct policy *policy, struct placement *placement, struct policy_job *job)
{
    struct policy_user *user = &policy->users[job->user];
    bool any_memory_bound = false;
    for (int i = 0; i < policy->user_count; i++)
        any_memory_bound |= policy->users[i].memory_bound;
    bool avoid_memory_bound = job->heavy && !job->overdue && any_memory_bound &&
                              (user->memory_bound || user->used >= equal_share(policy));
    int cpu = placement_job(placement, job->cpu, avoid_memory_bound);
    job->too_heavy = avoid_memory_bound && cpu < 0;
    if (job->too_heavy)
        return;
    job->run = true;
    job->cpu = cpu >= 0 ? cpu : job->cpu;
    user->used += job->width;
    user->job_cores += job->width;
}

/* Uses up to 'room' cores for a user's started jobs, and then for queued ones. */
static void give_to_jobs(struct policy *policy, struct placement *placement, struct policy_user *user,
                         int room)
{
    int limit = user->used + room;
    for (struct policy_job *job = policy->jobs; job < policy->jobs + policy->job_count; job++)
        if (user->used < limit && &policy->users[job->user] == user && !job->run && !job->too_heavy)
            try_job(policy, placement, job);
    int starts = MIN(MAX(limit - user->used, 0), user->ready - user->starts);
    user->starts += starts;
    user->used += starts;
    user->job_cores += starts;
}

static void allot_jobs(struct policy *policy, struct placement *placement)
{
    for (struct policy_job *job = policy->jobs; job < policy->jobs + policy->job_count; job++)
        if (job->overdue)
            try_job(policy, placement, job);
    for (struct policy_user *user = policy->users; user < policy->users + policy->user_count; user++) {
        int over = cores_over_grant(policy, (int)(user - policy->users));
        give_to_jobs(policy, placement, user, user->share - user->used - over);
        if (user->overdue && user->ready && !user->job_cores)
            user->starts = 1;
    }
}

static void place_programs(struct policy *policy, struct placement *placement)
{
    for (struct policy_program *program = policy->programs; program < programs_end(policy); program++)
        placement_grow(placement, &program->cpus, program->cores, program->claim.memory_bound);
}

/* A grant includes the cores that the program could take from jobs, so it can reclaim them without asking. */
static void write_offers(struct policy *policy)
{
    int demand = 0, competitors = policy->job_count + policy->program_count;
    for (struct policy_user *user = policy->users; user < policy->users + policy->user_count; user++) {
        demand += user->demand;
        competitors += user->ready;
    }
    int unused = unused_cores(policy), equal = equal_share(policy);
    for (struct policy_program *program = policy->programs; program < programs_end(policy); program++) {
        const struct regul_claim *claim = &program->claim;
        const struct policy_user *user = &policy->users[program->user];
        int spare = MAX(user->job_cores + MAX(unused, equal - user->used), 0);
        int granted = MAX(program->cores + (program->cores < claim->wanted_cores ? 0 : spare), 1);
        program->granted_cores = granted >= claim->full_cores ? 0 : granted;
        int others = demand - claim->wanted_cores;
        int shortage = MIN(others, others + claim->full_cores - policy->capacity);
        program->waiting = MIN(MAX(shortage, 0), competitors - 1);
    }
}

void policy_decide(struct policy *policy)
{
    add_up_demand(policy);
    share_among_users(policy);
    allot_programs(policy);

    struct placement placement;
    placement_begin(&placement, policy->map);
    for (struct policy_job *job = policy->jobs; job < policy->jobs + policy->job_count; job++)
        if (job->cpu >= 0)
            placement.had_job[job->cpu] = true;
    for (struct policy_program *program = policy->programs; program < programs_end(policy); program++)
        placement_keep(&placement, &program->cpus, program->cores, program->claim.memory_bound);
    place_programs(policy, &placement);
    allot_jobs(policy, &placement);

    /* Hand out again the cores that heavy jobs could not use. */
    give_to_programs(policy, ANY_USER, unused_cores(policy));
    place_programs(policy, &placement);
    int over = cores_over_grant(policy, ANY_USER);
    for (struct policy_user *user = policy->users; user < policy->users + policy->user_count; user++)
        give_to_jobs(policy, &placement, user, unused_cores(policy) - over);
    write_offers(policy);
}
