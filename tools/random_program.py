"""Writes the random OpenMP program of a seed: python3 tools/random_program.py SEED

Each program is free of races and prints digests that depend on the thread numbers but on no timing, so any
two correct runs with the same CPUs agree. Its first line says how to build and run it.
"""

import os
import random
import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PRELUDE = Path(__file__).with_name("random_prelude.h")
THREADS = Path(__file__).with_name("random_threads.h")
ARRAYS = 4
SIZE = 48
STEPS = 40
WARM_UP_CALLS = (2000, 3000)
WARM_UP_STEPS = 4  # in these, no region polls, has many barriers or is inactive
TEAMS = [2, 2, 3, 3, 4, 5, 8]
SCHEDULES = ["static", "static, {}", "dynamic", "dynamic, {}", "monotonic: dynamic, {}", "guided",
             "guided, {}", "runtime"]
RUNTIME_SCHEDULES = ["static", "static,1", "static,5", "dynamic", "dynamic,3", "guided", "guided,2"]
# Expressions over random_threads.h that must be 1 on every thread.
THREAD_CHECKS = ["is_own_id(gettid())", "is_own_id(syscall(SYS_gettid))", "is_own_id(inline_gettid())",
                 "has_own_clock()", "takes_own_signal()", "runs_on_own_cpus()"]
THREAD_SETTINGS = ["signals", "name", "slack", "priority", "cpus"]  # each has a get_ and a set_ function there


@dataclass
class Traits:
    unserved: bool  # uses constructs that carry leaves to the runtime
    dependent: bool  # makes calls that depend on the kernel's thread
    late: bool  # does either only after its first region has had thousands of calls without
    steady_team: bool  # every region has the same threads
    bound: bool  # the runtime binds threads to places


@dataclass
class Program:
    source: str
    compiler: list[str]
    variables: dict[str, str]
    traits: Traits
    warm_up: int  # the calls before any late use


class Region:
    """Writes one region's statements, with a barrier wherever two of them could race."""

    def __init__(self, rng: random.Random, traits: Traits) -> None:
        self.rng = rng
        self.traits = traits
        self.read: set[str] = set()  # since the last barrier
        self.written: set[str] = set()
        self.kinds: list[Callable[[], str]] = [
            self.loop, self.loop, self.loop, self.reduction, self.sections, self.single, self.copyprivate,
            self.master, self.exclusion, self.exchange, self.query, self.barrier, self.polling_wait]
        self.unserved_kinds: list[Callable[[], str]] = [
            self.ordered, self.tasks, self.tasks, self.dependent_tasks, self.taskloop, self.nested]
        self.dependent_kinds: list[Callable[[], str]] = [
            self.thread_check, self.thread_check, self.mutex, self.brief_setting, self.checking_loop]
        if traits.steady_team:  # a thread's data and settings need not outlive a change of team
            self.kinds += [self.thread_state] * 2
            self.dependent_kinds += [self.lasting_setting] * 3
        if traits.unserved:
            self.kinds += self.unserved_kinds
        if traits.dependent:
            self.kinds += self.dependent_kinds
        if traits.bound:
            self.kinds += [self.place_query] * 2

    def number(self) -> int:
        return self.rng.randrange(1, 1000)

    def barrier(self) -> str:
        self.passed_barrier()
        return "#pragma omp barrier\n"

    def passed_barrier(self) -> None:
        self.read, self.written = set(), set()

    def use(self, written: str = "", read: str = "") -> str:
        """Notes an access to shared data, and returns the barrier that must come before it, if any."""
        clash = written in (self.read | self.written) - {""} or read in self.written - {""}
        text = self.barrier() if clash else ""
        self.read.add(read)
        self.written.add(written)
        return text

    def arrays(self) -> tuple[str, str, str]:
        target, source = (f"array[{index}]" for index in self.rng.sample(range(ARRAYS), 2))
        return self.use(target, source), target, source

    def ending(self) -> str:
        if self.rng.random() < 0.6:
            return " nowait"
        self.passed_barrier()
        return ""

    def schedule(self) -> str:
        return self.rng.choice(SCHEDULES).format(self.rng.choice([1, 2, 3, 7, 100]))

    def loop_header(self) -> str:
        """A loop whose 'i' stays inside an array, and which may be empty."""
        kind = self.rng.choice(["int", "long", "unsigned", "unsigned long long"])
        low, stride = self.rng.randrange(4, 9), self.rng.choice([1, 1, 2, 3])
        high = self.rng.choice([str(self.rng.randrange(low, SIZE)), f"({kind})(step % SIZE)"])
        if self.rng.random() < 0.3 and kind != "unsigned":  # GCC 12 gives libgomp a wrong step for that
            return f"for ({kind} i = {high}; i > {low}; i -= {stride})"
        return f"for ({kind} i = {low}; i < {high}; i += {stride})"

    def loop(self, directive: str = "for", clauses: str | None = None, term: str = "") -> str:
        before, target, source = self.arrays()
        schedule = self.schedule()
        salt = "omp_get_thread_num()" if schedule.startswith("static") else self.number()
        ending = self.ending() if clauses is None else clauses
        return (f"{before}#pragma omp {directive} schedule({schedule}){ending}\n{self.loop_header()}\n"
                f"{target}[i] = mix({target}[i], {source}[i * 7 % SIZE] + {salt}{term});\n")

    def reduction(self) -> str:
        source = f"array[{self.rng.randrange(ARRAYS)}]"
        before, operator = self.use("reduced", source), self.rng.choice("+^")
        text = (f"{before}#pragma omp for schedule({self.schedule()}) reduction({operator}: reduced)\n"
                f"{self.loop_header()}\nreduced {operator}= {source}[i];\n")
        self.passed_barrier()
        return text + self.use(read="reduced") + "mine = mix(mine, reduced);\n"

    def sections(self, directive: str = "sections", clauses: str | None = None) -> str:
        before, target, source = self.arrays()
        parts = "".join(f"#pragma omp section\n{target}[{i}] = mix({target}[{i}], {source}[{i}]);\n"
                        for i in range(self.rng.randrange(1, 7)))
        ending = self.ending() if clauses is None else clauses
        return f"{before}#pragma omp {directive}{ending}\n{{\n{parts}}}\n"

    def single(self) -> str:
        before, target, source = self.arrays()
        return f"{before}#pragma omp single{self.ending()}\n{target}[0] += digest({source});\n"

    def copyprivate(self) -> str:
        before, target, _ = self.arrays()
        self.passed_barrier()
        return (f"{before}{{\nword value = 0;\n#pragma omp single copyprivate(value)\n"
                f"value = ++{target}[1];\nmine = mix(mine, value);\n}}\n")

    def master(self) -> str:
        before, target, source = self.arrays()
        return f"{before}#pragma omp master\n{target}[2] = mix(mine, digest({source}));\n"

    def exclusion(self) -> str:
        return self.rng.choice([
            "#pragma omp critical\nsums[0] += mine;\n", "#pragma omp critical(named)\nsums[1] += mine;\n",
            "#pragma omp atomic\nsums[2] += mine;\n",
            "omp_set_lock(&lock);\nsums[3] += mine;\nomp_unset_lock(&lock);\n"])

    def exchange(self) -> str:
        return (f"{self.use('slots')}slots[me] = mine;\n{self.use(read='slots')}"
                f"mine = mix(mine, slots[(me + {self.number()}) % team]);\n")

    def tasks(self) -> str:
        spawn = f"spawn(mine, {self.rng.randrange(3)})"
        return self.rng.choice([
            f"mine = {spawn};\n",
            f"#pragma omp task firstprivate(mine) if (step % 3)\nadd({spawn});\n",
            "{\nword result = 0;\n#pragma omp taskgroup\n{\n"
            f"#pragma omp task shared(result) firstprivate(mine)\nresult = {spawn};\n}}\n"
            "mine ^= result;\n}\n"])

    def query(self) -> str:
        name = self.rng.choice(["get_thread_num()", "get_num_threads()", "get_level()", "in_parallel()",
                                "get_active_level()", "get_ancestor_thread_num(1)", "get_team_size(1)",
                                "get_max_threads()", "get_num_procs()"])
        return f"mine = mix(mine, omp_{name});\n"

    def thread_state(self) -> str:
        name = self.rng.choice(["kept", "local"])
        return f"mine = {name} = mix({name}, mine);\n"

    def polling_wait(self) -> str:
        """Happens in one step at most, because a carried call stalls here until the monitor rescues it."""
        before, after = self.barrier(), self.rng.choice(["", "#pragma omp barrier\n"])
        return (f"{before}if (step == {self.rng.randrange(STEPS // 2, 2 * STEPS)}) {{\n"
                f"mine = mix(mine, receive(mine, {self.number()} % team));\n{after}}}\n")

    def ordered(self) -> str:
        """Never with nowait: libgomp 12 then lets the next ordered loop upset the order of this one."""
        before, target, _ = self.arrays()
        self.passed_barrier()
        return (f"{before}#pragma omp for ordered schedule({self.schedule()})\n"
                f"for (int i = 0; i < 6; i++) {{\n#pragma omp ordered\n"
                f"{target}[3] = mix({target}[3], i);\n}}\n")

    def dependent_tasks(self) -> str:
        return ("for (int i = 0; i < 3; i++) {\n#pragma omp task shared(mine) depend(inout: mine)\n"
                "mine = mix(mine, i);\n}\n#pragma omp taskwait\n")

    def taskloop(self) -> str:
        return ("#pragma omp taskloop grainsize(2) firstprivate(mine)\n"
                "for (int i = 0; i < 5; i++)\nadd(mix(mine, i));\n")

    def nested(self) -> str:
        return ("#pragma omp parallel for schedule(dynamic)\nfor (int i = 0; i < 3; i++)\n"
                "add(mix(mine, i + omp_get_level() + omp_get_num_threads()));\n")

    def place_query(self) -> str:
        """A late program asks only after its warm-up, since a share may move to its own thread to answer."""
        name = self.rng.choice(["get_place_num()", "get_num_places()", "get_proc_bind()",
                                "get_partition_num_places()", "get_place_num_procs(0)"])
        return f"{'if (warmed_up) ' if self.traits.late else ''}mine = mix(mine, omp_{name});\n"

    def thread_check(self) -> str:
        """A call that depends on the kernel thread, made by all threads or by one, with or without a lock."""
        check = self.rng.choice(THREAD_CHECKS)
        return self.rng.choice([
            f"mine = mix(mine, {check});\n", f"if (me == {self.number()} % team)\nmine = mix(mine, {check});\n",
            f"#pragma omp critical\nsums[0] += {check};\n", f"#pragma omp single nowait\nadd({check});\n",
            f"omp_set_lock(&lock);\nsums[3] += {check};\nomp_unset_lock(&lock);\n"])

    def checking_term(self) -> str:
        """Makes the call in the middle of a loop, when some iterations have been handed out."""
        when = f"warmed_up && step >= {self.rng.randrange(STEPS)} && " if self.traits.late else ""
        return f" + ({when}i % 4 == {self.rng.randrange(4)} ? {self.rng.choice(THREAD_CHECKS)} : 0)"

    def checking_loop(self) -> str:
        return self.loop(term=self.checking_term())

    def mutex(self) -> str:
        return f"mine = mix(mine, add_under_mutex({self.rng.randrange(3)}, mine));\n"

    def brief_setting(self) -> str:
        name = self.rng.choice(["signals", "name"])  # these can be put back exactly
        return (f"{{\nword before = get_{name}();\nset_{name}(mine);\n{self.barrier()}"
                f"mine = mix(mine, get_{name}());\nset_{name}(before);\n}}\n")

    def lasting_setting(self) -> str:
        name = self.rng.choice(THREAD_SETTINGS)
        value = f"me + {self.number()}" if name == "cpus" else "mine"  # spinners on one CPU would be slow
        get, put = f"mine = mix(mine, get_{name}());\n", f"mine = mix(mine, set_{name}({value}));\n"
        return self.rng.choice([get, get + put, f"if (step % 8 == {self.rng.randrange(8)})\n{put}{get}"])

    def conditional(self, condition: str, body: Callable[[], str]) -> str:
        """The body may not run, so its barriers do not end the accesses that came before it."""
        read, written = set(self.read), set(self.written)
        text = f"if ({condition}) {{\n;\n{body()};\n}}\n"
        self.read |= read
        self.written |= written
        return text

    def late_use(self) -> str:
        kinds = self.rng.choices(self.unserved_kinds + self.dependent_kinds, k=self.rng.randint(1, 3))
        condition = f"warmed_up && step {self.rng.choice(['==', '>='])} {self.rng.randrange(STEPS)}"
        return self.conditional(condition, lambda: "".join(kind() for kind in kinds))

    def statement(self, depth: int) -> str:
        roll = self.rng.random() if depth < 2 else 1
        if roll < 0.12:
            condition = self.rng.choice([f"step > {self.rng.randrange(STEPS)}", "step % 4 == 1"])
            return self.conditional(condition, lambda: self.block(depth + 1))
        if roll < 0.17:
            return f"for (int again = 0; again < 2; again++) {{\n{self.block(depth + 1)}{self.barrier()}}}\n"
        if roll < 0.2 and depth == 0:  # enough barriers for a call to be folded midway
            return (f"for (int again = 0; again < (step % 16 == 9 ? 64 : 1); again++) {{\n"
                    f"{self.statement(2)}{self.barrier()}}}\n")
        return self.rng.choice(self.kinds)()

    def block(self, depth: int) -> str:
        size = self.rng.randint(1, 3 if depth else 7)
        late = self.rng.randrange(size) if self.traits.late and depth == 0 else None
        statements = "".join(self.late_use() if i == late else self.statement(depth) for i in range(size))
        return f";\n{statements};\n"

    def function(self, name: str, clauses: str) -> str:
        roll = self.rng.random()
        if roll < 0.15:
            term = self.checking_term() if self.traits.dependent or self.traits.late else ""
            return f"static void {name}(int step)\n{{\n{self.loop('parallel for', clauses, term)}}}\n"
        if roll < 0.22 and not self.traits.late:
            return f"static void {name}(int step)\n{{\n{self.sections('parallel sections', clauses)}}}\n"
        body = ("{\nint me = omp_get_thread_num(), team = omp_get_num_threads();\n"
                f"word mine = mix(me, step);\n{self.block(0)}results[me] = mix(results[me], mine);\n}}\n")
        if roll < 0.6:
            return f"static void {name}(int step)\n{{\n#pragma omp parallel{clauses}\n{body}}}\n"
        return (f"static void {name}_share(int step)\n{body}"
                f"static void {name}(int step)\n{{\n#pragma omp parallel{clauses}\n{name}_share(step);\n}}\n")


def team_clauses(rng: random.Random) -> str:
    return rng.choice(["", f" num_threads({rng.choice(TEAMS)})", " num_threads(2 + step / 8 % 3)",
                       " if (step % 5)"])


def binding_clause(rng: random.Random) -> str:
    return rng.choice(["", "", "", " proc_bind(close)", " proc_bind(spread)", " proc_bind(master)"])


def binding_variables(rng: random.Random, compiler: str) -> dict[str, str]:
    cpus = sorted(os.sched_getaffinity(0))
    first, last = cpus[0], cpus[-1]
    places = rng.choice(["threads", "cores", "sockets", f"{{{last}}},{{{first}}}", f"{{{last}}}",
                         f"{{{first},{last}}},{{{last}}}"])
    policy = rng.choice(["true", "close", "spread", "master"])
    choices = [{"OMP_PROC_BIND": policy}, {"OMP_PLACES": places}, {"OMP_PROC_BIND": policy, "OMP_PLACES": places},
               {"GOMP_CPU_AFFINITY": f"{last} {first}"}]
    if compiler == "clang":
        choices.append({"KMP_AFFINITY": f"granularity=fine,{rng.choice(['compact', 'scatter'])}"})
    return {**rng.choice(choices), "KMP_WARNINGS": "off"}


def may_share_one_cpu(settings: list[str]) -> bool:
    """Whether the binding can put a team of two on one CPU, where libgomp's spinning is very slow."""
    return any("master" in setting or re.fullmatch(r"{\d+}", setting) for setting in settings)


def main_function(rng: random.Random, names: list[str], traits: Traits, warm_up: int) -> str:
    lines = ["omp_init_lock(&lock);", f"omp_set_num_threads({rng.choice(TEAMS)});"]
    if traits.dependent or traits.late:
        lines.insert(0, "prepare_threads();")
    lines.insert(0, "before_step(-1, 0);")
    if traits.unserved:
        lines.append(f"omp_set_schedule({rng.randint(1, 3)}, {rng.randrange(4)});")
    if warm_up:
        lines += [f"for (int call = 0; call < {warm_up}; call++)", f"{names[0]}(1 + call % {WARM_UP_STEPS});",
                  "warmed_up = 1;"]
    lines += [f"for (int step = 0; step < {STEPS}; step++) {{", "before_step(step, 0);",
              *(f"{name}(step);" for name in names), "report(step);", "}", f"before_step({STEPS}, 1);"]
    return "int main(void)\n{\n" + "\n".join(lines) + "\n}\n"


def generate(seed: int) -> Program:
    rng = random.Random(seed)
    compiler, level = "clang" if seed % 4 == 0 else "gcc", "-O1" if seed % 5 == 0 else "-O0"
    flavour = rng.random()
    traits = Traits(unserved=flavour < 0.2, dependent=0.15 < flavour < 0.4, late=flavour > 0.65,
                    steady_team=rng.random() < 0.7, bound=rng.random() < 0.35)
    names = [f"region{index}" for index in range(rng.randint(1, 4))]
    clauses = {name: "" if traits.steady_team else team_clauses(rng) for name in names}
    variables = {"OMP_SCHEDULE": RUNTIME_SCHEDULES[seed % len(RUNTIME_SCHEDULES)]}
    if traits.bound:
        variables.update(binding_variables(rng, compiler))
        common = binding_clause(rng)  # a runtime may replace its threads when the clause changes
        for name in names:
            clauses[name] += common if traits.steady_team else binding_clause(rng)
        if may_share_one_cpu([*clauses.values(), *variables.values()]):
            variables["OMP_WAIT_POLICY"] = "passive"
    regions = "".join(Region(rng, traits).function(name, clauses[name]) for name in names)
    warm_up = rng.randrange(*WARM_UP_CALLS) if traits.late else 0
    headers = [PRELUDE, *([THREADS] if traits.dependent or traits.late else [])]
    source = (f"#define _GNU_SOURCE\n#define ARRAYS {ARRAYS}\n#define SIZE {SIZE}\n"
              + "\n".join([*map(Path.read_text, headers), regions, main_function(rng, names, traits, warm_up)]))
    return Program(source, [compiler, level, "-fopenmp"], variables, traits, warm_up)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal():
        sys.exit("usage: random_program.py SEED, where SEED is a whole number")
    program = generate(int(sys.argv[1]))
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in program.variables.items())
    print(f"/* Build with {' '.join(program.compiler)}, and run with {settings} */\n{program.source}", end="")
