/* What a replay counts. It has a header of its own so that the analysis compiles without OTF2. */
#pragma once

#include <stdint.h>

#define REPLAY_SLICES 200

/* One analyser's counts. They are summed over all analysers at the end. */
struct replay_totals {
    int64_t events, unordered_leaves, unmatched, cross_thread_requests;
};
