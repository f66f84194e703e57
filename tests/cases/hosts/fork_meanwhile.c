/* Another thread forks while regions run. No child may inherit a lock that regul held at that moment,
 * above all the dynamic loader's. */
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tests/cases/hosts/child.h"
#include "tests/cases/hosts/region.h"

void *find_in_library(const char *name);

static atomic_bool done;

static int found(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)object, (void)size, (void)unused;
    return 1;
}

static void *keep_forking(void *unused)
{
    for (int i = 0; i < 200; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(dl_iterate_phdr(found, NULL));
        }
        check_child(child, 1);
    }
    done = true;
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(find_in_library("plugin_thread_num")); /* with a plugin, regul asks the loader at each call */
    make_calls(checked_region);
    CHECK(pthread_create(&thread, NULL, keep_forking, NULL) == 0);
    while (!done)
        checked_region(false);
    puts("ok");
}
