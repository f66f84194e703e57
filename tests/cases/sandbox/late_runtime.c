/* late_runtime PLUGIN [filter [clone]]: the program may forbid itself to wait for processes, and to start
 * them. Only then does it load a plugin with OpenMP and run its main. */
#include <dlfcn.h>

#include "tests/cases/sandbox/filter.h"

int main(int argc, char **argv)
{
    struct filter filter;
    make_filter(&filter, (const int[]){SYS_wait4, SYS_socket, argc > 3 ? SYS_clone : -1, -1},
                SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    if (argc > 2 && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter.program)))
        return 2;
    void *plugin = dlopen(argv[1], RTLD_NOW);
    int (*plugin_main)(void) = plugin ? dlsym(plugin, "main") : 0;
    return plugin_main ? plugin_main() : 2;
}
