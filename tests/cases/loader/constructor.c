/* A library that runs regions in its constructor and destructor. When the program links it, they run before
 * and after regul's own. Under dlopen they run while the loader's lock is held. */
#include "tests/cases/hosts/region.h"

__attribute__((constructor, destructor)) static void run_regions(void)
{
    make_calls(checked_region);
}
