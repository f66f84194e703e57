"""regul diff under a launcher of MPI."""

import os
import shutil

import pytest
from support import REGUL, run
from traces import Trace, regul

LAUNCHER = ["mpirun.mpich", "-n", "2", "env", "UCX_TLS=self,sm",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"]

pytestmark = pytest.mark.skipif(not shutil.which(LAUNCHER[0]), reason="MPICH is not installed")


def late_trace(folder, late_ms):
    trace = Trace(2)
    trace.threads[0].call("prepare", 0, late_ms).send(late_ms, late_ms + 1, 1)
    trace.threads[1].receive(2, late_ms + 2, 0)
    folder.mkdir()
    return trace.write(folder)


def test_the_ranks_print_one_diff_unless_each_is_to_work_alone(tmp_path):
    traces = late_trace(tmp_path / "before", 30), late_trace(tmp_path / "after", 10)
    alone = regul("diff", "--json", *traces)
    assert "MPI_Recv" in alone and regul("diff", "--json", *traces, launcher=LAUNCHER) == alone
    assert regul("diff", "--json", "--alone", *traces, launcher=LAUNCHER) == 2 * alone


def test_a_missing_run_is_named_once(tmp_path):
    done = run([*LAUNCHER, REGUL, "diff", late_trace(tmp_path / "before", 30), tmp_path / "missing"])
    assert done.returncode == 125 and done.stderr.count("cannot read") == 1 and "Before" not in done.stdout
