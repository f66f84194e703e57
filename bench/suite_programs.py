"""Real programs, alone and two at once, against the better of the default and one thread."""

import functools
from collections.abc import Iterator

from bench.real_programs import PROGRAMS
from bench.rows import Plan, Row, Sample, same_output, time_within
from bench.workshop import LONGEST_RUN_SECONDS, ONE_THREAD, Command, Workshop, finished


def rows(workshop: Workshop) -> Iterator[Row]:
    @functools.cache
    def with_reference(program: str) -> tuple[Command, list[Sample]]:
        """Two default runs go to their end, since the timed ones may all be cut off. They warm the caches."""
        command = PROGRAMS[program](workshop)
        return command, [finished(workshop.time(command, LONGEST_RUN_SECONDS), program) for _ in range(2)]

    def plan(program: str, copies: int) -> Plan:
        command, reference = with_reference(program)
        return Plan([workshop.setting("one thread", command, ONE_THREAD, copies, rival=True),
                     workshop.setting("regul", workshop.regulated(command), copies=copies),
                     workshop.setting("default", command, copies=copies, rival=True)],
                    [time_within(1.15, "default", "one thread"), same_output(reference)])

    for program in PROGRAMS:
        yield Row(f"{program}, alone", functools.partial(plan, program, 1))
        yield Row(f"{program}, two at once", functools.partial(plan, program, 2))
