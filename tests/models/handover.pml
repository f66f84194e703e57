/* A model of how ompt_tool/carry.c and helper.c hand shares between threads, for the Spin model checker. The
 * names are theirs. Each access to a shared word is one step, in a sequentially consistent memory.
 *
 * SIZE shares make two calls of two phases. Two shares have one carrier or two, and three have one.
 * The monitor rescues each call at any moment, even as it ends.
 * Share 0 may wait by hand for share 1, which only a rescue can start.
 *
 * Spin shows that each share runs once in each phase, on one thread, and only within its call, and that no
 * thread is left asleep. Each WITHOUT_ macro takes out one precaution, and must make Spin find a fault. */

#define CALLS 2
#define PHASES 2
#define RUNNING 0
#define MASTER 0
#define CARRIER 2 /* a rescuer has its share's number */

byte phase = 1, serial = 1, open_serial, arrived, sleepers, turn[SIZE];
byte order[3], orders[3];
bool asleep[3], waits_for_order[3], waits_for_phase[3];

/* Not in the code: what the checks need to know. */
byte calls_begun, calls_rescued, phases_begun[SIZE];
bool set_up;

#define finished_in(phase) (((phase) + 1) / 2 % PHASES == 0)

inline run_share(number)
{
    d_step {
        assert(set_up && phases_begun[number] == phase / 2);
        phases_begun[number]++
    }
}

inline wake_phase_waiters()
{
    d_step { waits_for_phase[0] = false; waits_for_phase[1] = false; waits_for_phase[2] = false }
}

inline arrive()
{
    if
    :: count == 0
    :: d_step { count > 0 && arrived + count < SIZE -> arrived = arrived + count; count = 0 }
    :: d_step { count > 0 && arrived + count == SIZE -> arrived = (count == SIZE -> arrived : 0); count = 0 }
#ifdef WITHOUT_SERIAL_FIRST
        phase = seen_phase + 2;
        serial = serial + finished_in(seen_phase);
#else
        serial = serial + finished_in(seen_phase);
        phase = seen_phase + 2;
#endif
        if
        :: sleepers > 0 -> wake_phase_waiters()
        :: else
        fi
    fi
}

inline run_shares(first, end)
{
    for (number : first .. end - 1) {
        if
#ifdef WITHOUT_ATOMIC_TURN
        :: turn[number] == seen_phase -> turn[number] = RUNNING;
#else
        :: d_step { turn[number] == seen_phase -> turn[number] = RUNNING }
#endif
            run_share(number);
            d_step { turn[number] = seen_phase + 2; count++ }
        :: turn[number] != seen_phase
        fi
    }
    number = 0;
    arrive()
}

/* A futex compares and falls asleep in one step. */
inline await_phase_end(me)
{
#ifndef WITHOUT_SLEEPERS
    sleepers++;
#endif
    do
    :: atomic { phase == seen_phase -> waits_for_phase[me] = true; !waits_for_phase[me] }
    :: phase != seen_phase -> break
    od;
#ifndef WITHOUT_SLEEPERS
    sleepers--
#endif
}

inline give_order(helper, call_serial)
{
    order[helper] = call_serial;
    orders[helper]++;
    if
    :: asleep[helper] -> waits_for_order[helper] = false
    :: else
    fi
}

proctype helper_main(byte me, share)
{
    byte seen, own_serial, seen_phase, number, count;
    do
    ::  asleep[me] = true;
        do
        :: atomic { orders[me] == seen -> waits_for_order[me] = true; end_idle: !waits_for_order[me] }
        :: orders[me] != seen -> break
        od;
        asleep[me] = false;
        seen = orders[me];
        own_serial = order[me];
        do /* carry_serve */
        ::  seen_phase = phase;
            if
            :: d_step { serial != own_serial -> seen_phase = 0; own_serial = 0 } break
            :: serial == own_serial
            fi;
            run_shares(share, share + 1);
            await_phase_end(me)
        od
    od
}

active proctype monitor()
{
    byte call, seen_serial;
end_watching:
    do
    ::  d_step { calls_begun > calls_rescued -> call = calls_begun }
        seen_serial = open_serial;
        if
        :: serial == seen_serial ->
            give_order(1, seen_serial);
            if
            :: SIZE > 2 && serial == seen_serial -> give_order(2, seen_serial)
            :: else
            fi;
            calls_rescued = call
        :: else -> /* too early or too late */
            calls_rescued = (seen_serial < call -> calls_rescued : call)
        fi;
        d_step { call = 0; seen_serial = 0 }
    od
}

active proctype master()
{
    byte seen_phase, number, own_end, count;
    atomic { run helper_main(1, 1); run helper_main(2, SIZE - 1) }
    do
    :: calls_begun == CALLS -> break
    :: else ->
        d_step { calls_begun++; set_up = true }
        for (number : 1 .. SIZE - 1) {
            turn[number] = phase
        }
        open_serial = serial;
        if
        :: own_end = SIZE
        :: SIZE == 2 -> own_end = 1; give_order(CARRIER, serial)
        fi;
        do /* master_barrier */
        ::  seen_phase = phase;
            run_share(0);
            if
            :: true
            :: true -> phases_begun[1] == phases_begun[0]
            fi;
            count = 1;
            run_shares(1, own_end);
            await_phase_end(MASTER);
            if
            :: finished_in(seen_phase) -> break
            :: else
            fi
        od;
        atomic {
            set_up = false;
            assert(phases_begun[1] == phases_begun[0] && phases_begun[SIZE - 1] == phases_begun[0])
        }
    od
}
