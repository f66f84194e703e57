/* A host without OpenMP that opens a library and leaves it open. */
#include <dlfcn.h>

#include "tests/cases/case.h"

int main(void)
{
    CHECK(dlopen(getenv("CASE_LIBRARY"), RTLD_NOW));
    puts("ok");
}
