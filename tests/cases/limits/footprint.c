/* footprint [lock]: runs regions with a small team and then a large one, and prints its sizes in KiB: all its
 * mappings, its data, and what is locked. */
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/hosts/region.h"

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "lock") == 0 && mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) < 0)
        return 77;
    for (int team = 2; team <= 16; team *= 8) {
        omp_set_num_threads(team);
        make_calls(checked_region);
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (!strncmp(line, "VmSize:", 7) || !strncmp(line, "VmData:", 7) || !strncmp(line, "VmLck:", 6))
            printf("%ld\n", strtol(strchr(line, ':') + 1, NULL, 10));
}
