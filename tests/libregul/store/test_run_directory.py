"""The run directory: who gets a part, what a kill leaves, and what bad input and damage lead to."""

import json
import resource
import signal

import pytest

from recording import events, record
from support import REGUL, build, run
from traces import report_of


def lifecycle_program():
    return build("recorded/lives.c")


def calls(profile):
    return sum(entry["calls"] for region in profile["regions"] for entry in region["runs"])


@pytest.mark.parametrize("mode, expected", [("fork", [(4, False), (5, False)]), ("exec", [(3, True), (7, False)])])
def test_each_process_has_its_own_part(tmp_path, mode, expected):
    found, _ = record(tmp_path, "--trace", lifecycle_program(), mode)
    assert [(calls(profile), profile["partial"]) for profile in found] == expected
    assert found[0]["pid"] == found[1]["parent_pid" if mode == "fork" else "pid"]
    assert sum(name == "THREAD_FORK" for name, *_ in events(tmp_path)) == sum(count for count, _ in expected)
    assert {path.name for path in tmp_path.glob("parts/*/*")} == {"profile.json"}


def test_threads_that_follow_each_other_share_their_rows(tmp_path):
    (profile,), _ = record(tmp_path, "--trace", lifecycle_program(), "threads")
    assert [(thread["master"], thread["number"]) for thread in profile["threads"]] == [(0, 0), (0, 1), (2, 0), (2, 1)]
    assert profile.total("/in_thread/regions/regions", "visits", 3) == 20
    assert sum(name == "THREAD_FORK" for name, *_ in events(tmp_path)) == 23


def test_a_killed_program_leaves_a_partial_profile_and_trace(tmp_path):
    (profile,), _ = record(tmp_path, "--trace", lifecycle_program(), "kill", status=-signal.SIGKILL)
    assert profile["partial"] and calls(profile) == 3
    assert profile.total("/main/main", "time_ns", 0) >= 0.1
    assert json.loads((tmp_path / "ranks/0.json").read_text())["signal"] == signal.SIGKILL
    assert sum(name == "THREAD_JOIN" for name, *_ in events(tmp_path)) == 4


def test_an_earlier_run_and_other_files_are_never_overwritten(tmp_path):
    record(tmp_path / "run", lifecycle_program())
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for folder, complaint in [(tmp_path / "run", "holds an earlier run"), (tmp_path, "is not empty"),
                              (tmp_path / "run/run.json", "Not a directory")]:
        done = run([REGUL, "run", "--out", folder, "echo", "ran"])
        assert (done.returncode, done.stdout) == (125, "") and complaint in done.stderr
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize("words, rules, status, complaint", [
    (["--trace", "true"], "", 125, "--trace needs a directory"),
    (["--out", "--trace", "true"], "", 125, "expected a directory"),
    (["--out", "run", "--trace=maybe", "true"], "", 125, "expected 1 or 0"),
    (["--out", "run", "--counters", "kernel:nonsense", "true"], "", 125, "cannot count 'kernel:nonsense'"),
    (["--out", "run", "--filter", "absent", "true"], "", 125, "cannot read the filter absent"),
    (["--out", "run", "--filter", "rules", "true"], "exclude a\nexlude b", 125, "rules:2: expected exclude"),
    (["--out", "run", "--filter", "rules", "true"], "\nexclude\ninclude b", 125, "rules:2: the rule has no pattern"),
    (["--out", "run", "--filter", "rules", "true"], 'exclude "a b', 125, "rules:1: no closing quote"),
    (["--out", "run", "no-such-program"], "", 127, "no-such-program"),
])
def test_a_run_that_cannot_start_leaves_no_directory(tmp_path, words, rules, status, complaint):
    (tmp_path / "rules").write_text(rules)
    done = run([REGUL, "run", *words], cwd=tmp_path)
    assert done.returncode == status and complaint in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_trace_that_cannot_grow_ends_early_and_the_program_goes_on(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300 << 10, 300 << 10))
    (profile,), _ = record(tmp_path, "--trace", "--cores", "1", "--fold", "carry", lifecycle_program(), "", 5000,
                           preexec_fn=limit)
    assert calls(profile) == 5000 and "The trace ends early" in profile["notes"][0]
    assert 0 < sum(name == "THREAD_FORK" for name, *_ in events(tmp_path)) < 5000


def test_a_report_names_missing_files_and_replaces_none(tmp_path):
    record(tmp_path, "--trace", build("recorded/uneven.c"))
    trace = (tmp_path / "traces.otf2").read_bytes()
    assert run([REGUL, "report", "--html", tmp_path / "traces.otf2", tmp_path]).returncode == 125
    assert (tmp_path / "traces.otf2").read_bytes() == trace
    for name in "traces.otf2", "traces.def", "ranks/0.json":
        (tmp_path / name).unlink()
    notes = " ".join(report_of(tmp_path)["notes"])
    assert "traces.otf2' is missing" in notes and "0.json' is missing" in notes
