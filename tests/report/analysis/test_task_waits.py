"""The time in which a thread waits for tasks, and has none to run."""

import pytest
from folding import each_family, needs_two_cpus
from recording import record
from support import build
from traces import figures, report_of


@needs_two_cpus
@pytest.mark.alone
@each_family
@pytest.mark.parametrize("construct", ["taskwait", "taskgroup"])
def test_the_idle_part_of_a_wait_for_tasks_is_found(tmp_path, family, construct):
    record(tmp_path, "--observe", "--trace", build("planted/task_wait.c", family), construct)
    for source in tmp_path, tmp_path / "traces.otf2":
        waits = figures(report_of(source), "task_wait")
        assert sum(ms for (_, _, thread), ms in waits.items() if thread == 0) == pytest.approx(200, abs=40)
        assert {path.rpartition("/")[2] for _, path, _ in waits} == {"task_wait"}
