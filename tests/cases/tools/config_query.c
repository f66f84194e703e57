/* Prints what the configuration says about this process, and about each OBJECT OFFSET pair given. */
#include <stdio.h>
#include <stdlib.h>

#include "libregul/config/config.h"

int main(int argc, char **argv)
{
    struct regul_settings settings;
    char error[512];
    if (regul_config_load(&settings, error, sizeof error) < 0) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }
    static const char *const folds[] = {"auto", "turns", "carry"};
    const char *exempt = regul_config_exempt_process();
    printf("cores=%d\nfold=%s\nmin-gain=%g\nobserve=%d\nshrink=%d\n", settings.cores, folds[settings.fold],
           settings.min_gain, settings.observe, settings.shrink);
    printf("exempt=%s\ndisabled=%d\nregions=", exempt ? exempt : "", regul_config_disabled());
    for (int i = 1; i + 1 < argc; i += 2)
        printf("%d", regul_config_exempt_region(argv[i], strtoull(argv[i + 1], NULL, 16)));
    putchar('\n');
    fflush(stdout);
    while (getchar() != EOF) {
        printf("disabled=%d\n", regul_config_disabled());
        fflush(stdout);
    }
}
