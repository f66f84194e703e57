/* Runs a region, and then prints the bundled libraries that are mapped, and those of its arguments that the
 * loader would give to this program from among them. With READ_CPU_ORDER it first loads hwloc as a folded
 * team does on more than two CPUs. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "libregul/sys/cpu_order.h"

int main(int argc, char **argv)
{
#ifdef READ_CPU_ORDER
    static struct regul_cpu_place places[CPU_SETSIZE];
    printf("%d CPUs\n", regul_cpu_order_read(places));
#endif
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, "/bundled/"))
            printf("mapped %s", strrchr(line, '/') + 1);
    for (int i = 1; i < argc; i++)
        if (dlopen(argv[i], RTLD_LAZY) || dlsym(RTLD_DEFAULT, argv[i]))
            printf("leaked %s\n", argv[i]);
    return !maps || fclose(maps) != 0 || !threads;
}
