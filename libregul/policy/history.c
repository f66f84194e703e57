#include "libregul/policy/history.h"

static float median(const float *samples, int count)
{
    float sorted[REGUL_HISTORY_SAMPLES] = {0};
    for (int i = 0; i < count; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1] > samples[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = samples[i];
    }
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

void regul_history_add(struct regul_speedup_history *history, double speedup)
{
    if (history->trials++ % (1 << history->halvings) != 0)
        return;
    if (history->kept == REGUL_HISTORY_SAMPLES) {
        history->kept = 0;
        for (int i = 0; i < REGUL_HISTORY_SAMPLES; i += 2)
            history->samples[history->kept++] = history->samples[i];
        history->halvings++;
    }
    history->samples[history->kept++] = (float)speedup;
    history->median = median(history->samples, history->kept);
}
