/* A detached task is done only when another thread has fulfilled its event. */
#include "tests/cases/case.h"

static void call(bool full)
{
    omp_event_handle_t event = 0;
    int created = 0, fulfilled = 0;
#pragma omp parallel
    if (full && omp_get_thread_num() == 0) {
#pragma omp task detach(event)
        usleep(1);
        __atomic_store_n(&created, 1, __ATOMIC_SEQ_CST);
#pragma omp taskwait
        CHECK(fulfilled);
    } else if (full && omp_get_thread_num() == 1) {
        while (!__atomic_load_n(&created, __ATOMIC_SEQ_CST))
            usleep(100);
        count(&fulfilled);
        omp_fulfill_event(event);
    }
}

int main(void)
{
    return run_case(call);
}
