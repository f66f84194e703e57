/* Detours for the functions that install signal handlers. See fold/signals.h. */
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/signals.h"
#include "ompt_tool/fold/team.h"
#include "ompt_tool/interpose/libc.h"

DETOUR(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    return signals_set_action(real_sigaction, number, action, old);
}

#define HANDLER_DETOUR(name, flags)                                                                          \
    DETOUR(sighandler_t, name, int number, sighandler_t handler)                                             \
    {                                                                                                        \
        return signals_set_handler(real_##name, flags, number, handler);                                     \
    }

HANDLER_DETOUR(signal, SA_RESTART)
HANDLER_DETOUR(bsd_signal, SA_RESTART)
HANDLER_DETOUR(ssignal, SA_RESTART)
HANDLER_DETOUR(sysv_signal, SA_RESETHAND | SA_NODEFER)

/* It changes the signal mask too. */
DETOUR(sighandler_t, sigset, int number, sighandler_t handler)
{
    home_move("sigset");
    team_note_signal_mask();
    sighandler_t old = signals_set_handler(real_sigset, 0, number, handler);
    if (handler == SIG_HOLD || !signals_is_trap(number))
        return old;
    sigset_t set, blocked;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, &blocked);
    return sigismember(&blocked, number) ? SIG_HOLD : old;
}

DETOUR(int, sigignore, int number)
{
    return detour_sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

const struct detour libc_signal_detours[] = {
    DETOUR_ENTRY(sigaction),   DETOUR_ENTRY(signal), DETOUR_ENTRY(bsd_signal), DETOUR_ENTRY(ssignal),
    DETOUR_ENTRY(sysv_signal), DETOUR_ENTRY(sigset), DETOUR_ENTRY(sigignore),  {0},
};
