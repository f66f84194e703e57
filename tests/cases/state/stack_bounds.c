/* A thread runs inside the stack that it is said to have, as garbage collectors and interpreters assume. */
#include <pthread.h>

#include "tests/cases/case.h"

static void call(bool full)
{
#pragma omp parallel
    if (full) {
        pthread_attr_t attributes;
        void *low;
        size_t size;
        CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        CHECK((size_t)((char *)&attributes - (char *)low) < size);
    }
}

int main(void)
{
    return run_case(call);
}
