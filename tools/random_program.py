"""Writes the random OpenMP program of a seed: python3 tools/random_program.py SEED

Each program is free of races and prints digests that depend on the thread numbers but on no timing, so any
two correct runs agree. Most use only what carry can serve.
"""

import random
import sys
from collections.abc import Callable
from pathlib import Path

PRELUDE = Path(__file__).with_name("random_prelude.h")
ARRAYS = 4
SIZE = 48
STEPS = 40
TEAMS = [2, 2, 3, 3, 4, 5, 8]
SCHEDULES = ["static", "static, {}", "dynamic", "dynamic, {}", "monotonic: dynamic, {}", "guided",
             "guided, {}", "runtime"]


class Region:
    """Writes one region's statements, with a barrier wherever two of them could race."""

    def __init__(self, dice: random.Random, exotic: bool, steady_team: bool) -> None:
        self.dice = dice
        self.read: set[str] = set()  # since the last barrier
        self.written: set[str] = set()
        self.kinds: list[Callable[[], str]] = [
            self.loop, self.loop, self.loop, self.reduction, self.sections, self.single, self.copyprivate,
            self.master, self.exclusion, self.exchange, self.query, self.barrier, self.handmade_wait]
        if steady_team:  # thread-local data need not outlive a change of team
            self.kinds += [self.thread_state] * 2
        if exotic:
            self.kinds += [self.ordered, self.tasks, self.tasks, self.dependent_tasks, self.taskloop,
                           self.nested]

    def number(self) -> int:
        return self.dice.randrange(1, 1000)

    def barrier(self) -> str:
        self.passed_barrier()
        return "#pragma omp barrier\n"

    def passed_barrier(self) -> None:
        self.read, self.written = set(), set()

    def use(self, written: str = "", read: str = "") -> str:
        """Returns the barrier that must come first, if any."""
        clash = written in (self.read | self.written) - {""} or read in self.written - {""}
        text = self.barrier() if clash else ""
        self.read.add(read)
        self.written.add(written)
        return text

    def arrays(self) -> tuple[str, str, str]:
        target, source = (f"array[{index}]" for index in self.dice.sample(range(ARRAYS), 2))
        return self.use(target, source), target, source

    def ending(self) -> str:
        if self.dice.random() < 0.6:
            return " nowait"
        self.passed_barrier()
        return ""

    def schedule(self) -> str:
        return self.dice.choice(SCHEDULES).format(self.dice.choice([1, 2, 3, 7, 100]))

    def header(self) -> str:
        """A loop whose 'i' stays inside an array, and which may be empty."""
        kind = self.dice.choice(["int", "long", "unsigned", "unsigned long long"])
        low, stride = self.dice.randrange(4, 9), self.dice.choice([1, 1, 2, 3])
        high = self.dice.choice([str(self.dice.randrange(low, SIZE)), f"({kind})(step % SIZE)"])
        if self.dice.random() < 0.3 and kind != "unsigned":  # GCC 12 gives libgomp a wrong step for that
            return f"for ({kind} i = {high}; i > {low}; i -= {stride})"
        return f"for ({kind} i = {low}; i < {high}; i += {stride})"

    def loop(self, directive: str = "for", clauses: str | None = None) -> str:
        before, target, source = self.arrays()
        schedule = self.schedule()
        salt = "omp_get_thread_num()" if schedule.startswith("static") else self.number()
        ending = self.ending() if clauses is None else clauses
        return (f"{before}#pragma omp {directive} schedule({schedule}){ending}\n{self.header()}\n"
                f"{target}[i] = mix({target}[i], {source}[i * 7 % SIZE] + {salt});\n")

    def reduction(self) -> str:
        source = f"array[{self.dice.randrange(ARRAYS)}]"
        before, operator = self.use("reduced", source), self.dice.choice("+^")
        text = (f"{before}#pragma omp for schedule({self.schedule()}) reduction({operator}: reduced)\n"
                f"{self.header()}\nreduced {operator}= {source}[i];\n")
        self.passed_barrier()
        return text + self.use(read="reduced") + "mine = mix(mine, reduced);\n"

    def sections(self, directive: str = "sections", clauses: str | None = None) -> str:
        before, target, source = self.arrays()
        parts = "".join(f"#pragma omp section\n{target}[{i}] = mix({target}[{i}], {source}[{i}]);\n"
                        for i in range(self.dice.randrange(1, 7)))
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
        return self.dice.choice([
            "#pragma omp critical\nsums[0] += mine;\n", "#pragma omp critical(named)\nsums[1] += mine;\n",
            "#pragma omp atomic\nsums[2] += mine;\n",
            "omp_set_lock(&lock);\nsums[3] += mine;\nomp_unset_lock(&lock);\n"])

    def exchange(self) -> str:
        return (f"{self.use('slots')}slots[me] = mine;\n{self.use(read='slots')}"
                f"mine = mix(mine, slots[(me + {self.number()}) % team]);\n")

    def tasks(self) -> str:
        spawn = f"spawn(mine, {self.dice.randrange(3)})"
        return self.dice.choice([
            f"mine = {spawn};\n",
            f"#pragma omp task firstprivate(mine) if (step % 3)\nadd({spawn});\n",
            "{\nword result = 0;\n#pragma omp taskgroup\n{\n"
            f"#pragma omp task shared(result) firstprivate(mine)\nresult = {spawn};\n}}\n"
            "mine ^= result;\n}\n"])

    def query(self) -> str:
        name = self.dice.choice(["get_thread_num()", "get_num_threads()", "get_level()", "in_parallel()",
                                 "get_active_level()", "get_ancestor_thread_num(1)", "get_team_size(1)",
                                 "get_max_threads()", "get_num_procs()"])
        return f"mine = mix(mine, omp_{name});\n"

    def thread_state(self) -> str:
        name = self.dice.choice(["kept", "local"])
        return f"mine = {name} = mix({name}, mine);\n"

    def handmade_wait(self) -> str:
        """Rare, because it costs the watchdog's patience."""
        before, after = self.barrier(), self.dice.choice(["", "#pragma omp barrier\n"])
        return (f"{before}if (step == {self.dice.randrange(STEPS // 2, 2 * STEPS)}) {{\n"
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

    def statement(self, depth: int) -> str:
        roll = self.dice.random() if depth < 2 else 1
        if roll < 0.12:  # whether or not the block runs, what came before it may still be under way
            read, written = set(self.read), set(self.written)
            condition = self.dice.choice([f"step > {self.dice.randrange(STEPS)}", "step % 4 == 1"])
            text = f"if ({condition}) {{\n{self.block(depth + 1)}}}\n"
            self.read |= read
            self.written |= written
            return text
        if roll < 0.17:
            return f"for (int again = 0; again < 2; again++) {{\n{self.block(depth + 1)}{self.barrier()}}}\n"
        if roll < 0.2 and depth == 0:  # enough barriers for a call to be folded midway
            return (f"for (int again = 0; again < (step % 16 == 9 ? 64 : 1); again++) {{\n"
                    f"{self.statement(2)}{self.barrier()}}}\n")
        return self.dice.choice(self.kinds)()

    def block(self, depth: int) -> str:
        statements = "".join(self.statement(depth) for _ in range(self.dice.randint(1, 3 if depth else 7)))
        return f";\n{statements};\n"

    def function(self, name: str, clauses: str) -> str:
        roll = self.dice.random()
        if roll < 0.15:
            return f"static void {name}(int step)\n{{\n{self.loop('parallel for', clauses)}}}\n"
        if roll < 0.22:
            return f"static void {name}(int step)\n{{\n{self.sections('parallel sections', clauses)}}}\n"
        body = ("{\nint me = omp_get_thread_num(), team = omp_get_num_threads();\n"
                f"word mine = mix(me, step);\n{self.block(0)}results[me] = mix(results[me], mine);\n}}\n")
        if roll < 0.6:
            return f"static void {name}(int step)\n{{\n#pragma omp parallel{clauses}\n{body}}}\n"
        return (f"static void {name}_share(int step)\n{body}"
                f"static void {name}(int step)\n{{\n#pragma omp parallel{clauses}\n{name}_share(step);\n}}\n")


def team_clauses(dice: random.Random) -> str:
    return dice.choice(["", f" num_threads({dice.choice(TEAMS)})", " num_threads(2 + step / 8 % 3)",
                        " if (step % 5)"])


def generate(seed: int) -> str:
    dice = random.Random(seed)
    exotic, steady_team = dice.random() < 0.2, dice.random() < 0.7
    names = [f"region{index}" for index in range(dice.randint(1, 4))]
    clauses = {name: "" if steady_team else team_clauses(dice) for name in names}
    regions = "".join(Region(dice, exotic, steady_team).function(name, clauses[name]) for name in names)
    schedule = f"omp_set_schedule({dice.randint(1, 3)}, {dice.randrange(4)});\n" if exotic else ""
    calls = "".join(f"{name}(step);\n" for name in names)
    return (f"#define ARRAYS {ARRAYS}\n#define SIZE {SIZE}\n{PRELUDE.read_text()}\n{regions}"
            f"int main(void)\n{{\nomp_init_lock(&lock);\nomp_set_num_threads({dice.choice(TEAMS)});\n"
            f"{schedule}for (int step = 0; step < {STEPS}; step++) {{\n{calls}report(step);\n}}\n}}\n")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal():
        sys.exit("usage: random_program.py SEED, where SEED is a whole number")
    print(generate(int(sys.argv[1])), end="")
