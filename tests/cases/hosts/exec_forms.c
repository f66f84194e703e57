/* A share calls each form of exec: in vain for a file that is missing, and in a child of vfork for this
 * program, which checks its arguments, its environment and its CPUs. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/cases/case.h"

#define FORMS 10
#define FORMS_THAT_INHERIT 4
#define WORDS "exec_forms", cpus, place, "3", "4", "5", "6", "7", "8", "last", NULL

static char cpus[16];

static long execute(int form, const char *path)
{
    char *place = form < FORMS_THAT_INHERIT ? "inherited" : "given";
    char *words[] = {WORDS}, *given[] = {"PLACE=given", NULL};
    switch (form) {
    case 0:
        return execl(path, WORDS);
    case 1:
        return execlp(path, WORDS);
    case 2:
        return execv(path, words);
    case 3:
        return execvp(path, words);
    case 4:
        return execle(path, WORDS, given);
    case 5:
        return execve(path, words, given);
    case 6:
        return execvpe(path, words, given);
    case 7:
        return syscall(SYS_execve, path, words, given);
    case 8:
        return syscall(SYS_execveat, AT_FDCWD, path, words, given, 0);
    default: {
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        return fd < 0 ? fd : fexecve(fd, words, given);
    }
    }
}

static void check_form(int form)
{
    CHECK(execute(form, "/no/such/file") == -1 && errno == ENOENT);
    pid_t child = vfork(); // NOLINT(*vfork): its child shares regul's memory with the parent
    if (child == 0)
        _exit((int)execute(form, "/proc/self/exe")); // NOLINT(*Vfork)
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* A child that chooses a CPU keeps it. */
static void check_pinned_child(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    pid_t child = vfork(); // NOLINT(*vfork)
    if (child == 0)        // NOLINTNEXTLINE(*Vfork)
        _exit(sched_setaffinity(0, sizeof one, &one) ||
              execl("/proc/self/exe", "exec_forms", "pinned", NULL));
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void call(bool full)
{
#pragma omp parallel
    if (full && omp_get_thread_num() == 1) {
        for (int form = 0; form < FORMS; form++)
            check_form(form);
        check_pinned_child();
    }
}

int main(int argc, char **argv)
{
    snprintf(cpus, sizeof cpus, "%d", omp_get_num_procs());
    if (argc == 1)
        return setenv("PLACE", "inherited", 1) || run_case(call);
    if (argc == 2)
        return omp_get_num_procs() != 1;
    const char *place = getenv("PLACE");
    CHECK(argc == 10 && strcmp(argv[9], "last") == 0);
    CHECK(strcmp(argv[1], cpus) == 0 && place && strcmp(argv[2], place) == 0);
}
