/* A model of how carry.c, worker_carrier.c and home.c of ompt_tool/fold hand shares between threads, for the Spin model
 * checker. The names are theirs. Each access to a shared word is one step, in a sequentially consistent memory.
 *
 * SIZE shares make CALLS calls of two supersteps, on one carrier or two. The second is the last share's worker, which the
 * master calls, and which may leave at any time. In any superstep a share may yield or ask to go home,
 * the master may start the real team for its own share, and the monitor may rescue the call, even as it ends.
 *
 * Spin shows that each share runs once in each superstep, only after all have ended the previous one, and within its call;
 * that a call starts at most one real team; and that no thread is left waiting. Each WITHOUT_ macro takes out
 * one precaution, and must make Spin find a fault. */

#define SUPERSTEPS 2
#define RUNNING 0
#define CLAIMED 2
#define HOME 4
#define MASTER 0
#define CARRIER 1
#define ABSENT 0
#define CALLED 1
#define PRESENT 2
#define LEAVING 3
#define LAST (SIZE - 1)

byte superstep = 1, serial = 1, open_serial, last_superstep;
byte turn[SIZE] = CLAIMED;
byte released, reported, seen_when_called, presence;
bool announced, going_home, in_handler, awaited, sleeper, asleep[2];

/* The runtime: the workers that are in a real region, and the real barriers that each thread has come to. */
bool forked[SIZE], awake[SIZE];
byte barriers[SIZE];

/* Not in the code: what the checks need to know. */
byte calls_begun, rescues, done[SIZE];
bool set_up, real_team, has_yielded;
bool stays; /* the carrier has tried to leave in this call. Without further tries, a hang is an end state */

#define finished(number) (done[number] == calls_begun * SUPERSTEPS)
#define all_at_least(counts, least) (counts[0] >= least && counts[1] >= least && counts[LAST] >= least)

inline run_superstep(number)
{
    d_step {
        assert(set_up && !finished(number) && all_at_least(done, done[number]));
        done[number]++
    }
}

inline wake_master()
{
    d_step { asleep[MASTER] = asleep[MASTER] && !awaited; awaited = false }
}

inline release(next)
{
    released = next;
    if
    :: sleeper -> asleep[CARRIER] = false
    :: else
    fi
}

inline home_start_team()
{
    seen = last_superstep;
    if
    :: seen != seen_superstep && superstep == seen_superstep ->
        if
#ifdef WITHOUT_ONE_STARTER
        :: true -> last_superstep = seen_superstep;
#else
        :: d_step { last_superstep == seen -> last_superstep = seen_superstep }
#endif
            going_home = true;
#ifndef WITHOUT_DISMISSAL
            presence = ABSENT;
            asleep[CARRIER] = false;
#endif
            d_step { assert(set_up && !real_team); real_team = true; forked[1] = true; forked[LAST] = true }
            superstep = seen_superstep + 1;
#ifndef WITHOUT_HOME_WAKING
            wake_master()
#endif
        :: else
        fi
    :: else
    fi;
    seen = 0
}

inline run_shares(first, end)
{
    for (number : first .. end - 1) {
        if
#ifdef WITHOUT_ATOMIC_TURN
        :: turn[number] == seen_superstep -> turn[number] = RUNNING;
#else
        :: d_step { turn[number] == seen_superstep -> turn[number] = RUNNING }
#endif
            if
            :: !going_home ->
                run_superstep(number);
                d_step { count++; turn[number] = seen_superstep + 2 }
            :: !going_home && !has_yielded -> /* it is tried again in the next pass */
                d_step { has_yielded = true; turn[number] = seen_superstep; number-- }
            :: true ->
                turn[number] = CLAIMED;
                home_start_team()
            fi
        :: else
        fi
    }
    number = 0
}

/* worker_carrier_await. A futex compares and falls asleep in one step. */
inline await_carrier()
{
    do
    :: reported == released -> count++; break
    :: reported != released ->
        if
        :: superstep != seen_superstep -> break
        :: else
        fi;
        awaited = true;
#ifdef WITHOUT_SECOND_LOOK
        atomic { asleep[MASTER] = awaited; !asleep[MASTER] }
#else
        if
        :: reported != released ->
            if
            :: superstep == seen_superstep -> atomic { asleep[MASTER] = awaited; !asleep[MASTER] }
            :: else
            fi
        :: else
        fi;
#endif
        awaited = false
    od
}

/* From a barrier on, a share that is home runs with the real team. */
inline run_at_home(number)
{
    do
    :: finished(number) -> break
    :: else ->
        barriers[number]++;
        all_at_least(barriers, barriers[number]);
        run_superstep(number)
    od
}

proctype worker(byte me)
{
    bool arrived;
end_idle:
    do
    ::  atomic { forked[me] && !(me == LAST && in_handler) -> awake[me] = true }
        d_step { turn[me] != RUNNING -> arrived = turn[me] == last_superstep + 2; turn[me] = HOME }
#ifdef WITHOUT_ARRIVED
        arrived = false;
#endif
        if
        :: arrived -> arrived = false
        :: else -> run_superstep(me)
        fi;
        run_at_home(me);
        atomic { turn[me] = CLAIMED; forked[me] = false; awake[me] = false }
    od
}

/* The last worker in its signal handler. Its sleep times out only to let it leave, so that a lost wake-up shows. */
active proctype carrier()
{
    byte seen_release, seen_superstep, seen, number, count;
    bool needed;
end_asleep:
    do
    ::  atomic { presence == CALLED && !awake[LAST] -> presence = PRESENT; in_handler = true; seen_release = seen_when_called }
        do
        :: presence != PRESENT -> break
        :: presence == PRESENT && released == seen_release -> /* sleep_until_needed */
#ifndef WITHOUT_SLEEPERS
            sleeper = true;
#endif
            d_step { asleep[CARRIER] = released == seen_release && presence == PRESENT }
end_sleeping:
            do
            :: !asleep[CARRIER] -> break
            :: d_step { asleep[CARRIER] && presence == PRESENT && !stays -> presence = LEAVING } /* leave_unless_needed */
#ifndef WITHOUT_ANNOUNCEMENT
                needed = announced;
#endif
                d_step {
                    presence = (presence != LEAVING -> presence : (needed -> PRESENT : ABSENT));
                    asleep[CARRIER] = asleep[CARRIER] && presence == PRESENT;
                    stays = needed;
                    needed = false
                }
            :: d_step { stays && !announced -> stays = false }
            od;
            sleeper = false
        :: presence == PRESENT && released != seen_release ->
            d_step { seen_release = released; seen_superstep = released }
            run_shares(LAST, SIZE);
            if /* report_arrival */
            :: count == 1 -> reported = seen_superstep; wake_master()
            :: else
            fi;
            d_step { count = 0; seen_superstep = 0 }
        od;
        in_handler = false
    od
}

active proctype monitor()
{
    byte seen_superstep, seen;
end_watching:
    do /* home_rescue */
    ::  d_step { rescues < calls_begun -> rescues = calls_begun }
        seen_superstep = superstep;
        if
        :: !going_home && serial == open_serial && seen_superstep % 2 == 1 ->
            if
            :: d_step { turn[LAST] == seen_superstep -> turn[LAST] = CLAIMED } home_start_team()
            :: else
            fi
        :: else
        fi;
        seen_superstep = 0
    od
}

active proctype master()
{
    byte seen_superstep, seen, number, own_end, count;
    bool has_turns;
    atomic {
        for (number : 1 .. LAST) {
            run worker(number)
        }
    }
    do
    :: calls_begun == CALLS -> break
    :: else ->
        announced = true;
        if /* blocks_prepare */
        :: own_end = SIZE
        :: own_end = LAST;
            if
            :: presence == PRESENT
            :: else -> seen_when_called = released; presence = CALLED; asleep[CARRIER] = false; presence == PRESENT
            fi
        fi;
        d_step { calls_begun++; set_up = true }
        if
        :: has_turns
        :: else ->
            for (number : 1 .. LAST) {
                turn[number] = superstep
            }
        fi;
        has_turns = true;
        open_serial = serial;
        if
        :: own_end == LAST -> release(superstep)
        :: else
        fi;
        do
        ::  seen_superstep = superstep;
            if /* start_from_master */
            :: seen_superstep % 2 == 1 -> home_start_team(); superstep != seen_superstep
            :: true
            fi;
            run_superstep(0);
            seen_superstep = superstep; /* master_barrier */
            if
            :: seen_superstep % 2 == 1 ->
                count = 1;
                run_shares(1, own_end);
                if
                :: count == LAST && own_end == LAST -> await_carrier()
                :: else
                fi;
                if
                :: count == SIZE ->
#ifdef WITHOUT_SERIAL_FIRST
                    superstep = seen_superstep + 2;
                    serial = serial + finished(0);
#else
                    serial = serial + finished(0);
                    superstep = seen_superstep + 2;
#endif
                    if
                    :: own_end == LAST && !finished(0) -> release(seen_superstep + 2)
                    :: else
                    fi
                :: else -> superstep != seen_superstep
                fi;
                count = 0
            :: else -> seen_superstep--
            fi;
            if
            :: superstep == seen_superstep + 1 ->
                run_at_home(0);
                !forked[1] && !forked[LAST] -> real_team = false; /* home_end_team */
                has_turns = false;
                serial++;
                going_home = false;
                last_superstep++;
                superstep = last_superstep + 3;
                break
            :: superstep != seen_superstep + 1 && finished(0) -> break
            :: else
            fi
        od;
        atomic {
            announced = false;
            set_up = false;
            seen_superstep = 0;
            own_end = 0;
            assert(!real_team && all_at_least(done, calls_begun * SUPERSTEPS))
        }
    od
}
