"""Chooses the random surroundings of a seed: limits, seccomp filters, scheduling classes, signals, forks, closed
descriptors and a pending cancellation. tests/cases/random/ carries them out, and events.h there gives their form.

A tight limit or filter depends on what the program needs. A rehearsal without regul finds that out.
"""

import errno
import os
import random
import re
import resource
import signal
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

KIB, MIB = 1 << 10, 1 << 20
EXEC, START = -2, -1  # the steps before the program is executed, and before its first region
UNLIMITED = -1
SCHED_DEADLINE = 6
MCL_FUTURE, MCL_ONFAULT = 2, 4
ALLOW, KILL_PROCESS, KILL_THREAD, TRAP, FAIL = 0x7fff0000, 0x80000000, 0, 0x30000, 0x50000
KEPT_DESCRIPTORS = 5  # with a limit of 512 or more at the first region, regul keeps four and opens one more
QUEUED_SIGNAL = signal.SIGRTMIN + 5  # the random programs use the first four

# Whether and when a program makes these depends on timing, so a rehearsal may miss them.
OCCASIONAL_CALLS = "futex sched_yield mmap munmap mprotect madvise brk exit nanosleep rt_sigreturn restart_syscall"
# regul makes these to find out whether an inherited filter would kill it.
PROBING_CALLS = "clone wait4 exit_group rt_sigprocmask"
# What sandboxes forbid. A deny-list takes some of those that the program does not need.
UNCOMMON_CALLS = "mount umount2 reboot swapon kexec_load init_module ptrace bpf keyctl acct"
COMMON_CALLS = """openat read pread64 write pwrite64 close newfstatat fcntl readlink getdents64 mkdir rename unlink
    fallocate ftruncate fchmod flock socket connect sendto recvfrom getsockopt poll ppoll ioctl perf_event_open clone
    clone3 wait4 getpid gettid getuid geteuid getppid tgkill rt_tgsigqueueinfo rt_sigaction rt_sigprocmask sigaltstack
    prctl prlimit64 sched_getaffinity sched_setaffinity sched_getscheduler getpriority clock_gettime clock_nanosleep
    getrandom uname sysinfo membarrier"""


@dataclass
class Event:
    step: int
    thread: int | None  # in whose share it happens
    name: str
    numbers: list[int]

    def __str__(self) -> str:
        moment = ("exec" if self.step == EXEC else str(self.step)) + ("" if self.thread is None else f".{self.thread}")
        return f"{moment}:{self.name}" + (":" + ",".join(map(str, self.numbers)) if self.numbers else "")


@dataclass
class Setting:
    """What the surroundings must know of the program and the machine."""
    steps: int
    libomp: bool
    steady: bool  # its threads last for the whole run
    sets_signal_masks: bool
    calls: dict[str, int]  # the number of each system call
    spare_user: int | None  # for root: an id that has no processes
    recorded: bool


@dataclass
class Rehearsal:
    status: str  # from /proc, at the program's end
    calls: list[int]  # in their order

    def __getitem__(self, name: str) -> int:
        return int(re.findall(rf"^{name}:\s*(\d+)", self.status, re.M)[0])


@dataclass
class Surroundings:
    events: list[Event] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)

    def environment(self) -> dict[str, str]:
        return {**self.variables, "SURROUNDINGS": " ".join(map(str, self.events))}


class Chooser:
    """Each of KINDS is a method that adds events. Those in 'settle' complete theirs after the rehearsal."""

    def __init__(self, seed: int, setting: Setting) -> None:
        self.rng = random.Random(f"surroundings {seed}")
        self.setting = setting
        self.chosen = Surroundings()
        self.settle: list[Callable[[Rehearsal], None]] = []
        self.marks: list[Event] = []
        self.further_tasks = 0  # that the events start
        self.is_user = setting.spare_user is None

    def add(self, name: str, *numbers: int, step: int, thread: int | None = None) -> Event:
        self.chosen.events.append(Event(step, thread, name, list(numbers)))
        return self.chosen.events[-1]

    def step(self) -> int:
        return self.rng.randrange(2, self.setting.steps - 2)

    def late_step(self) -> int:
        return self.setting.steps - self.rng.randrange(2)

    def add_anywhere(self, name: str, *numbers: int, early: tuple[int, ...] = (START,)) -> Event:
        roll = self.rng.random()
        if early and roll < 0.15 * len(early):
            return self.add(name, *numbers, step=self.rng.choice(early))
        return self.add(name, *numbers, step=self.step(), thread=self.rng.randrange(8) if roll > 0.65 else None)

    def add_limit(self, kind: int, value: int = UNLIMITED) -> Event:
        return self.add("limit", kind, value, step=self.rng.choice([EXEC, EXEC, START, self.step()]))

    def let_the_monitor_run(self, step: int) -> None:
        if self.rng.random() < 0.5:
            self.add("nap", self.rng.choice([3000, 3000, 30000, 60000]), step=max(step + 1, 1))

    def become_user(self) -> None:
        if not self.is_user:
            self.add("user", self.setting.spare_user or 0, step=EXEC)
        self.is_user = True

    def memory(self) -> None:
        kind = self.rng.choice([resource.RLIMIT_AS, resource.RLIMIT_DATA])
        limit, slack = self.add_limit(kind), int(4 * MIB * 2 ** self.rng.uniform(0, 8))
        used = self.rng.choice([1, 20, 600]) * MIB
        self.add("use_memory", used, step=self.late_step())
        if not self.setting.steady:  # a thread may start before the one that it replaces has ended
            slack += 16 * MIB
        if self.setting.recorded:  # the profile reserves a 32nd of the room, and each thread maps its events
            slack += used // 32 + 8 * MIB

        def settle(seen: Rehearsal) -> None:
            uncounted = seen["VmSize"] - seen["VmData"] if kind == resource.RLIMIT_DATA else 0
            limit.numbers[1] = (seen["VmPeak"] - uncounted) * KIB + slack
        self.settle.append(settle)

    def locked_memory(self) -> None:
        self.become_user()
        self.chosen.variables["OMP_STACKSIZE"] = "576K"  # enough for carry, and for the usual limit of 8 MiB
        self.add("limit", resource.RLIMIT_MEMLOCK, self.rng.choice([8 * MIB, 64 * MIB]), step=EXEC)
        self.add("lock_memory", MCL_FUTURE | self.rng.choice([0, MCL_ONFAULT, MCL_ONFAULT]),
                 step=self.rng.choice([START, self.step()]))

    def tasks(self) -> None:
        threads, slack = self.rng.choice([0, 1, 4, 48]), self.rng.choice([0, 0, 1, 2, 30, 40, 200])
        self.add("use_threads", threads, step=self.late_step())
        if self.setting.spare_user is None:  # the user's other processes count too, and come and go
            return
        self.become_user()
        limit = self.add_limit(resource.RLIMIT_NPROC)

        def settle(seen: Rehearsal) -> None:
            own = seen["Threads"] if self.setting.steady else 32
            limit.numbers[1] = own + threads + self.further_tasks + slack
        self.settle.append(settle)

    def files(self) -> None:
        most = self.rng.choice([8, 20, 64, 201, 256, 512, 1024])
        keeps_none = self.add_limit(resource.RLIMIT_NOFILE, most).step < 0 and most < 512
        kept = 0 if keeps_none else KEPT_DESCRIPTORS + (16 if self.setting.recorded else 0)  # one for each thread
        if "descriptors" not in self.chosen.kinds:
            self.add("use_files", most - 3 - kept, step=self.late_step())

    def stack(self) -> None:
        size = self.rng.choice([64 * KIB, 100 * KIB, 256 * KIB, 520 * KIB, MIB, 256 * MIB, UNLIMITED])
        self.add("limit", resource.RLIMIT_STACK, size, step=EXEC)

    def pending_signals(self) -> None:
        self.add_limit(resource.RLIMIT_SIGPENDING, 0)

    def file_size(self) -> None:
        least = KIB if self.setting.libomp else 0  # it makes a file in /dev/shm
        self.add_limit(resource.RLIMIT_FSIZE, self.rng.choice([least, 4 * KIB, 8 * KIB, 100 * KIB, 2 * MIB]))

    def numbers(self, names: str) -> set[int]:
        return {self.setting.calls[name] for name in names.split() if name in self.setting.calls}

    def needed_from(self, mark: Event, way: int, calls: list[int]) -> set[int]:
        """The calls after a mark, without those that install its filter."""
        known = self.setting.calls
        places = [index for index, call in enumerate(calls) if call == known["getsid"]]
        later = Counter(calls[places[sum(other.step < mark.step for other in self.marks)]:])
        later -= Counter([known["prctl"], known["seccomp" if way else "prctl"]])
        return set(later) - {known["getsid"]} | self.numbers(OCCASIONAL_CALLS)

    def add_filter(self, event: Event) -> None:
        """The rehearsal has a filter that allows everything."""
        way, lists_allowed = event.numbers[0], self.rng.random() < 0.4
        refusal = self.rng.choice([KILL_PROCESS, KILL_PROCESS, KILL_THREAD, TRAP, TRAP, FAIL | errno.EPERM,
                                   FAIL | errno.ENOSYS, FAIL | errno.EACCES])
        candidates = sorted(self.numbers(COMMON_CALLS))
        denied = set(self.rng.sample(candidates, self.rng.choice([1, 3, 10, len(candidates)])))
        mark = Event(event.step, None, "mark", [])
        self.marks.append(mark)
        self.let_the_monitor_run(event.step)

        def settle(seen: Rehearsal) -> None:
            needed = self.needed_from(mark, way, seen.calls)
            if event.step == EXEC and refusal & FAIL != FAIL:
                needed |= self.numbers(PROBING_CALLS)
            event.numbers[1:] = [ALLOW, refusal, *sorted(needed)] if lists_allowed else \
                [refusal, ALLOW, *sorted(denied - needed)]
        self.settle.append(settle)

    def own_filter(self) -> None:
        self.add_filter(self.add_anywhere("filter", self.rng.randrange(3), ALLOW, ALLOW))

    def inherited_filter(self) -> None:
        self.add_filter(self.add("filter", self.rng.randrange(3), ALLOW, ALLOW, step=EXEC))

    def container(self) -> None:
        """An inherited filter that forbids nothing that regul uses. It may refuse clone3, as Docker's does."""
        killing = self.rng.random() < 0.5
        self.add("filter", self.rng.randrange(3), KILL_PROCESS if killing else FAIL | errno.ENOSYS, ALLOW,
                 *sorted(self.numbers(UNCOMMON_CALLS + ("" if killing else " clone3"))), step=EXEC)

    def scheduling(self) -> None:
        if self.rng.random() < 0.7:
            self.add_anywhere("schedule", self.rng.randrange(3), os.SCHED_BATCH, early=(EXEC, START))
        else:  # such a thread hardly runs on a busy machine
            self.add("schedule", self.rng.randrange(3), os.SCHED_IDLE, step=self.setting.steps - 1)

    def real_time(self) -> None:
        """The kernel kills a real-time thread that has run for half a second without sleeping."""
        self.add("limit", resource.RLIMIT_RTTIME, 500_000, step=EXEC)
        self.chosen.variables["OMP_WAIT_POLICY"] = "passive"
        policy = self.rng.choice([os.SCHED_FIFO, os.SCHED_RR, SCHED_DEADLINE])
        if policy == SCHED_DEADLINE:
            self.add("schedule", 0, policy, step=self.setting.steps - 2, thread=self.rng.choice([None, 0, 1]))
        elif self.add_anywhere("schedule", self.rng.randrange(3), policy, early=(EXEC, START)).step < 0:
            self.add("meet", 3, step=0)

    def signals(self) -> None:
        for choice in self.rng.sample(range(5), 2):
            if choice == 0:
                self.add_anywhere("timer", self.rng.choice([200, 1000, 5000]))
            elif choice == 1:
                self.add_anywhere("block", *self.rng.sample([signal.SIGSYS, signal.SIGSEGV, signal.SIGCHLD], 2),
                                  early=(EXEC, START))
            elif choice == 2:
                self.add_anywhere("ignore", self.rng.choice([signal.SIGSYS, signal.SIGPIPE]), early=(EXEC, START))
            elif choice == 3:
                number = self.rng.choice([signal.SIGSYS, signal.SIGXFSZ, signal.SIGPIPE, signal.SIGCHLD])
                self.add_anywhere("expect_no_signal", signal.SIGSYS if "forks" in self.chosen.kinds else number)
            elif not self.setting.sets_signal_masks and "pending_signals" not in self.chosen.kinds:
                self.add("block", QUEUED_SIGNAL, step=EXEC)
                self.add_anywhere("queue_signals", QUEUED_SIGNAL, self.rng.choice([1, 20]))

    def forks(self) -> None:
        if self.rng.random() < 0.5:
            self.add("fork", 1, step=self.rng.choice([START, self.step()]))
        else:  # libomp's handlers of fork take locks that a share may hold
            self.add("fork", 0, step=self.step(), thread=None if self.setting.libomp else self.rng.randrange(8))
        self.further_tasks += 4

    def masters(self) -> None:
        self.add("new_master", step=self.rng.choice([START, self.step()]))
        self.further_tasks += 3

    def descriptors(self) -> None:
        if self.rng.random() < 0.2:
            self.add("close", 0, step=EXEC)
        self.let_the_monitor_run(self.add_anywhere("close_all", self.rng.randrange(2), early=()).step)

    def cancellation(self) -> None:
        self.let_the_monitor_run(self.add_anywhere("cancel").step)

    def choose_kinds(self) -> list[str]:
        """libomp's own waits act on a cancellation, and some of them spin, which starves a real-time team."""
        weights = {**KINDS, **({"cancellation": 0, "real_time": 0} if self.setting.libomp else {})}
        kinds = set(self.rng.choices(list(weights), list(weights.values()), k=self.rng.choice([1, 1, 2, 2, 3, 5])))
        if "real_time" in kinds:  # it needs root, and a thread may have only one class
            kinds -= {"locked_memory", "tasks", "scheduling"}
        if "locked_memory" in kinds:  # the limit is too low for what these map
            kinds -= {"memory", "masters", "forks", "tasks"}
        return [kind for kind in KINDS if kind in kinds]


# The weight of each kind. Filters come last, so that they do not forbid the other events before exec.
KINDS = {"memory": 4, "locked_memory": 2, "tasks": 4, "files": 2, "stack": 2, "pending_signals": 1, "file_size": 2,
         "scheduling": 2, "real_time": 2, "signals": 4, "forks": 3, "masters": 2, "descriptors": 3, "cancellation": 3,
         "container": 2, "inherited_filter": 4, "own_filter": 8}


def choose(seed: int, setting: Setting, rehearse: Callable[[Surroundings, bool], Rehearsal | None]) -> Surroundings:
    """rehearse runs the program without regul, and lists its calls if asked to. It returns None if that fails."""
    chooser = Chooser(seed, setting)
    chosen = chooser.chosen
    chosen.kinds = chooser.choose_kinds()
    if chooser.rng.random() < 0.3:  # enough calls for regul to decide, and to repeat its plans
        chooser.add("busy", 300, step=0)
    waits = chooser.rng.random()  # spinning would take most of the CPU time
    if waits < 0.4:
        chosen.variables["OMP_WAIT_POLICY"] = "passive"
    elif waits < (0.95 if setting.libomp else 0.75):
        chosen.variables.update({"KMP_BLOCKTIME": "1"} if setting.libomp else {"GOMP_SPINCOUNT": "1000"})
    for kind in chosen.kinds:
        getattr(chooser, kind)()
    if chooser.settle:
        events = [event for event in chosen.events if event.name not in ("nap", "busy")]
        for mark in chooser.marks:
            last = max(index for index, event in enumerate(events) if event.step == mark.step)
            events.insert(last if mark.step == EXEC else 0, mark)
        measure = [Event(setting.steps, None, "measure", [])] if len(chooser.settle) > len(chooser.marks) else []
        seen = rehearse(Surroundings(events + measure, chosen.variables), bool(chooser.marks))
        if seen:
            for settle in chooser.settle:
                settle(seen)
    return chosen
