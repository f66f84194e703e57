/* Detours for the functions that install signal handlers. See fold/signals.h. */
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/signals.h"
#include "ompt_tool/interpose/libc.h"

DETOUR(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    return signals_set_action(real_sigaction, number, action, old);
}

#define HANDLER_DETOUR(name)                                                                                 \
    DETOUR(sighandler_t, name, int number, sighandler_t handler)                                             \
    {                                                                                                        \
        return signals_set_handler(real_##name, number, handler);                                            \
    }

HANDLER_DETOUR(signal)
HANDLER_DETOUR(bsd_signal)
HANDLER_DETOUR(ssignal)
HANDLER_DETOUR(sysv_signal)

/* It changes the signal mask too. */
DETOUR(sighandler_t, sigset, int number, sighandler_t handler)
{
    home_move("sigset");
    sigsys_unblocked = false;
    return signals_set_handler(real_sigset, number, handler);
}

DETOUR(int, sigignore, int number)
{
    return detour_sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

const struct detour libc_signal_detours[] = {
    DETOUR_ENTRY(sigaction),   DETOUR_ENTRY(signal), DETOUR_ENTRY(bsd_signal), DETOUR_ENTRY(ssignal),
    DETOUR_ENTRY(sysv_signal), DETOUR_ENTRY(sigset), DETOUR_ENTRY(sigignore),  {0},
};
