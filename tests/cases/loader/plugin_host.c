/* "plugin_host HOW PLUGIN..." uses no OpenMP itself, and opens copies of plugin.c with RTLD_LOCAL. HOW is:
 *
 *   by-turns   each plugin is opened, run and closed before the next
 *   together   two plugins stay open, and are run alternately
 *   visiting   the same, but the region of each calls the other */
#include <dlfcn.h>
#include <glob.h>
#include <string.h>

#include "tests/cases/case.h"

static void *find(void *plugin, const char *name)
{
    void *function = dlsym(plugin, name);
    CHECK(function);
    return function;
}

static int team_of(void *plugin, int team)
{
    return ((int (*)(int))find(plugin, "plugin_team"))(team);
}

static void run(void *plugin)
{
    ((void (*)(void))find(plugin, "plugin_run"))();
}

static void *open_plugin(const char *path, int team)
{
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    CHECK(plugin && team_of(plugin, team) == team);
    return plugin;
}

static int running_threads(void)
{
    glob_t files;
    int running = 0;
    CHECK(glob("/proc/self/task/*/stat", 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char state = 0;
        FILE *file = fopen(files.gl_pathv[i], "r");
        running += file && fscanf(file, "%*d %*s %c", &state) == 1 && state != 'S';
        if (file)
            fclose(file);
    }
    globfree(&files);
    return running;
}

/* With or without regul, a worker that still spins would crash when its runtime is unmapped. */
static void close_plugin(void *plugin, const char *path)
{
    do
        usleep(1000);
    while (running_threads() > 1);
    CHECK(dlclose(plugin) == 0 && !dlopen(path, RTLD_LAZY | RTLD_NOLOAD));
}

static void by_turns(char **paths, int team)
{
    for (int round = 0; *paths; paths++, round++) {
        void *plugin = open_plugin(*paths, team + round % 2);
        run(plugin);
        close_plugin(plugin, *paths);
    }
}

static void together(char **paths, int team, bool visiting)
{
    void *plugins[] = {open_plugin(paths[0], team), open_plugin(paths[1], team + 1)};
    for (int round = 0; round < 4; round++) {
        void *plugin = plugins[round % 2], *other = plugins[1 - round % 2];
        CHECK(team_of(plugin, 0) == team + round % 2);
        if (visiting)
            ((void (*)(void *))find(plugin, "plugin_visit"))(find(other, "plugin_thread_num"));
        else
            run(plugin);
    }
}

int main(int argc, char **argv)
{
    const char *team = getenv("OMP_NUM_THREADS");
    CHECK(argc >= 4 && team);
    if (strcmp(argv[1], "by-turns") == 0)
        by_turns(argv + 2, atoi(team));
    else
        together(argv + 2, atoi(team), strcmp(argv[1], "visiting") == 0);
    puts("ok");
}
