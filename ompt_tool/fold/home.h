/* Moves carried shares to their own real threads in mid-call, where they continue. This is called going home.
 *
 * The only way to wake an idle worker is a real region. So whichever thread needs the workers starts one with
 * the master's thread pointer, and each worker takes over its share in it. The runtime then knows the team,
 * and can run whatever carry does not serve. regul goes on serving the call's other constructs, since some
 * shares are already within them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct thread_slot;
struct share;
struct team;

/* Starts the real team in that superstep, unless another thread does. The caller must keep the superstep from
 * ending, by holding a share that has not come to the barrier. */
void home_start_team(struct team *team, unsigned superstep);

/* Starts it for a call that overruns, if a share is waiting for a thread. The monitor calls this at each tick
 * until the call ends. */
void home_rescue(struct team *team);

/* Tries to end the carrying of the team's current call. Returns whether it has ended, and must be repeated
 * until then. */
bool home_send_all(struct team *team);

/* The master ends the real team, after its own share. */
void home_end_team(struct team *team);

/* The slot of the caller's share if that runs on another thread than its own, and otherwise NULL. */
struct thread_slot *home_borrowed_slot(void);

/* Whether the slot is that of share 0, and the caller is the master running it, and not a signal handler. */
bool home_is_master_in_own_share(const struct thread_slot *slot);

/* What gettid should return to the caller: in a carried share, the id of the share's own thread. */
pid_t home_thread_id(void);

/* Returns on the share's own thread. The cause completes "it calls ...", and may be NULL. It must be static.
 */
void home_leave_carrier(struct thread_slot *slot, const char *cause);

/* Makes sure that the caller runs on its own thread, and that the thread runs no other share from now on. */
void home_move(const char *cause);

/* Does the same, and makes the runtime's state for the thread agree with the share's. Returns false
 * if that is impossible: there is no runtime, or the caller is a signal handler. */
bool home_join(struct share *share, const char *cause);
