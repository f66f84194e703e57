#include "libregul/policy/tally.h"

static float median(const float *samples, int count)
{
    float sorted[REGUL_TALLY_SAMPLES] = {0};
    for (int i = 0; i < count; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1] > samples[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = samples[i];
    }
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

void regul_tally_add(struct regul_tally *tally, double speedup)
{
    if (tally->trials++ % (1 << tally->halvings) != 0)
        return;
    if (tally->kept == REGUL_TALLY_SAMPLES) {
        tally->kept = 0;
        for (int i = 0; i < REGUL_TALLY_SAMPLES; i += 2)
            tally->samples[tally->kept++] = tally->samples[i];
        tally->halvings++;
    }
    tally->samples[tally->kept++] = (float)speedup;
    tally->median = median(tally->samples, tally->kept);
}
