"""Recording neither starves nor kills a program that has limits."""

import resource

from folding import TIMEOUT, preloaded, run_regulated
from support import REGUL, build, run

FEW = {"OMP_NUM_THREADS": 2, "QUICK_CALLS": 200}


def test_a_later_limit_on_memory_shrinks_the_recording(tmp_path):
    run_regulated([build("limits/late_limit.c")], "turns", **FEW, REGUL_OUT=tmp_path / "run")
    assert any(tmp_path.glob("run/parts/*/live")) and run([REGUL, "report", tmp_path / "run"]).returncode == 0


def test_a_limit_on_file_size_only_prevents_the_recording(tmp_path):
    env = preloaded("turns", **FEW, REGUL_OUT=tmp_path / "run")
    done = run([build("hosts/plain.c")], env, TIMEOUT,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert (done.returncode, done.stdout) == (0, "ok\n") and "The program runs unrecorded" in done.stderr
