/* fail_calls REPORT SITE ERROR SPREAD PROGRAM...: traces a program, and makes regul's own system calls fail.
 *
 * A site is a call's number and the nearest frames of libregul.so on its stack. The first call at SITE fails
 * with ERROR. SPREAD says which later calls fail too: 'none', those at the same 'site', or all of regul's
 * with the same 'number'.
 *
 * REPORT gets a line for each call that was made to fail: the name of its thread, and its site. With the
 * spread 'list-sites' nothing fails, and every call gets a line. A call of the program's has only its number
 * for a site. 'list-numbers' is faster, and gives only the numbers. futex and sched_yield are always left
 * out. */
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE_FRAMES 3
#define MAX_FRAMES 64
#define REGISTER(name) offsetof(struct user_regs_struct, name)

/* These functions make the calls that the program has asked for. */
static const char *const forwarders[] = {"detour_",           "read_mask",    "libc_get_affinity",
                                         "libc_set_affinity", "signals_set_", "trap_call_in_place"};

struct site {
    char text[512];
    int frames, own_frames;
};

static struct {
    const char *site, *spread;
    int error;
    bool begun, filtered;
} plan;
static FILE *report;
static Dwfl *modules;
static pid_t modules_of;

static bool is_forwarder(const char *function)
{
    for (size_t i = 0; i < sizeof forwarders / sizeof *forwarders; i++)
        if (strncmp(function, forwarders[i], strlen(forwarders[i])) == 0)
            return true;
    return false;
}

/* The walk passes through libc and other libraries, and ends at the program or its runtime. */
static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct site *site = context;
    Dwarf_Addr address;
    bool interrupted;
    if (!dwfl_frame_pc(frame, &address, &interrupted) || ++site->frames > MAX_FRAMES)
        return DWARF_CB_ABORT;
    address -= !interrupted;
    Dwfl_Module *module = dwfl_addrmodule(modules, address);
    const char *path = module ? basename(dwfl_module_info(module, 0, 0, 0, 0, 0, 0, 0)) : "";
    if (strcmp(path, "libregul.so") != 0) {
        bool is_library = (strstr(path, ".so") || path[0] == '[') && !strstr(path, "omp");
        return is_library && !site->own_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
    }
    GElf_Off offset = 0;
    const char *function = dwfl_module_addrinfo(module, address, &offset, &(GElf_Sym){0}, NULL, NULL, NULL);
    if (!function || (!site->own_frames && is_forwarder(function)))
        return DWARF_CB_ABORT;
    sprintf(site->text + strlen(site->text), "/%.100s+%lu", function, offset);
    return ++site->own_frames < SITE_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

static char *read_thread_file(pid_t thread, const char *name)
{
    static char text[256];
    snprintf(text, sizeof text, "/proc/%d/%s", thread, name);
    int fd = open(text, O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    text[size > 0 ? size - 1 : 0] = '\0';
    close(fd);
    return text;
}

static struct site find_site(pid_t thread, long number)
{
    static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf, find_no_debug_file, NULL, NULL};
    struct site site = {0};
    sprintf(site.text, "%ld", number);
    const char *field = strstr(read_thread_file(thread, "status"), "Tgid:");
    pid_t process = field ? atoi(field + strlen("Tgid:")) : 0;
    if (process != modules_of) {
        dwfl_end(modules);
        modules = dwfl_begin(&callbacks);
        modules_of = process;
        dwfl_linux_proc_report(modules, process);
        dwfl_report_end(modules, NULL, NULL);
        dwfl_linux_proc_attach(modules, process, true);
    }
    dwfl_getthread_frames(modules, thread, add_frame, &site);
    return site;
}

static void on_entry(pid_t thread, const struct user_regs_struct *registers)
{
    long number = (long)registers->orig_rax;
    bool lists = strcmp(plan.spread, "list-sites") == 0;
    if (number == SYS_futex || number == SYS_sched_yield ||
        (!lists && (number != atol(plan.site) || (plan.begun && strcmp(plan.spread, "none") == 0))))
        return;
    struct site site = find_site(thread, number);
    bool fails = strcmp(site.text, plan.site) == 0 ||
                 (plan.begun && site.own_frames && strcmp(plan.spread, "number") == 0);
    if (lists || fails)
        fprintf(report, "%s %s\n", read_thread_file(thread, "comm"), site.text);
    if (fails) {
        plan.begun = true;
        ptrace(PTRACE_POKEUSER, thread, REGISTER(orig_rax), -1L);
        ptrace(PTRACE_POKEUSER, thread, REGISTER(rax), (long)-plan.error);
    }
}

/* regul traps no system calls under a debugger, so the program's copy of its status names no tracer. */
static void hide_tracer(pid_t thread, void *address, size_t size)
{
    char text[512] = "";
    struct iovec here = {text, size < sizeof text ? size : sizeof text - 1}, there = {address, here.iov_len};
    process_vm_readv(thread, &here, 1, &there, 1, 0);
    char *field = strstr(text, "TracerPid:\t");
    if (!field)
        return;
    field += strlen("TracerPid:\t");
    memset(field, '0', strspn(field, "0123456789"));
    process_vm_writev(thread, &here, 1, &there, 1, 0);
}

/* At a call's entry the kernel has set its result to ENOSYS. */
static void on_call(pid_t thread)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, 0, &registers) < 0)
        return;
    if ((long)registers.rax == -ENOSYS)
        on_entry(thread, &registers);
    else if ((registers.orig_rax == SYS_read || registers.orig_rax == SYS_pread64) && (long)registers.rax > 0)
        hide_tracer(thread, (void *)registers.rsi, registers.rax);
    else if (registers.orig_rax == SYS_execve ||
             (registers.orig_rax == SYS_mmap && registers.r10 & MAP_DENYWRITE))
        modules_of = 0; /* only the loader uses that flag */
}

/* Returns the program's status, once all of its processes have ended. */
static int trace(pid_t program)
{
    int status, result = 0;
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            result = thread != program   ? result
                     : WIFEXITED(status) ? WEXITSTATUS(status)
                                         : 128 + WTERMSIG(status);
            continue;
        }
        bool at_call = WSTOPSIG(status) == (SIGTRAP | 0x80), at_event = status >> 16;
        if (at_call)
            on_call(thread);
        if (status >> 16 == PTRACE_EVENT_SECCOMP)
            fprintf(report, "%ld\n", ptrace(PTRACE_PEEKUSER, thread, REGISTER(orig_rax), 0));
        ptrace(plan.filtered ? PTRACE_CONT : PTRACE_SYSCALL, thread, 0,
               at_call || at_event ? 0L : (long)WSTOPSIG(status));
    }
    return result;
}

/* The filter saves the stops at the commonest calls. regul would notice it, so it serves only to list
 * numbers. */
static bool choose_stops(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_yield, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

int main(int argc, char **argv)
{
    int gate[2];
    if (argc < 6 || !(report = fopen(argv[1], "we")) || pipe2(gate, O_CLOEXEC) < 0)
        return 125;
    setlinebuf(report);
    plan.site = argv[2];
    plan.error = atoi(argv[3]);
    plan.spread = argv[4];
    plan.filtered = strcmp(plan.spread, "list-numbers") == 0;
    pid_t program = fork();
    if (program == 0) {
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) == 1 && (!plan.filtered || choose_stops()))
            execv(argv[5], argv + 5);
        _exit(127);
    }
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL;
    if (ptrace(PTRACE_SEIZE, program, 0, options) < 0 || write(gate[1], "", 1) != 1) {
        perror("ptrace");
        return 125;
    }
    return trace(program);
}
