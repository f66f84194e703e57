/* Limits its address space after its first regions, and then uses most of it. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/cases/hosts/region.h"

#define LIMIT_BYTES (400 << 20)
#define USED_BYTES (200 << 20)

int main(void)
{
    make_calls(checked_region);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){LIMIT_BYTES, LIMIT_BYTES}) == 0);
    CHECK(mmap(NULL, USED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    make_calls(checked_region);
    puts("ok");
}
