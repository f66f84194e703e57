"""regul doctor. These tests also cover how model files are read."""

import json
import os
import re
from pathlib import Path

import pytest
from counters import (BAD_MODELS, FED_EVENT, HARDWARE, can_count, edited, install_model, needs_two_cpus,
                      simulated_model_text, system_model, user_model)
from support import REGUL, REGULD, run, started, wait_until


def doctor(env=None, **options):
    done = run([REGUL, "doctor", "--json"], env, **options)
    report = json.loads(done.stdout)
    assert report["version"] == 1
    assert done.returncode == any(check["status"] == "problem" for check in report["checks"].values())
    assert all(check["advice"] for check in report["checks"].values() if check["status"] != "ok")
    return report["checks"]


def test_it_describes_this_machine():
    checks = doctor()
    assert checks["runtimes"]["facts"] == {"libgomp": True, "libomp": True}
    assert checks["topology"]["facts"]["cpus"] == len(os.sched_getaffinity(0))
    assert checks["counters"]["facts"]["pmu"] == can_count(HARDWARE)
    assert "regul calibrate" in checks["calibration"]["advice"]
    assert checks["daemon"]["facts"] == {"socket": None}
    lines = run([REGUL, "doctor"]).stdout.splitlines()
    assert [line.split()[0] for line in lines if line[0] != " "] == list(checks)
    assert all(len(line) <= 80 or "/" in line for line in lines)


def test_it_follows_the_affinity_mask():
    topology = doctor(preexec_fn=lambda: os.sched_setaffinity(0, [max(os.sched_getaffinity(0))]))["topology"]
    assert (topology["status"], topology["facts"]["cpus"], topology["facts"]["cores"]) == ("note", 1, 1)


@pytest.mark.parametrize("name, value, status", [
    ("REGUL_CORES", "many", "problem"),
    ("OMP_PROC_BIND", "true", "ok"),
    ("OMP_WAIT_POLICY", "active", "note"),
    ("OMP_WAIT_POLICY", "PASSIVE", "ok"),
])
def test_it_names_a_variable_that_hinders_regulation(name, value, status):
    settings = doctor({name: value})["settings"]
    assert settings["status"] == status and (name in settings["summary"]) == (status != "ok")


DAMAGED = {
    **BAD_MODELS,
    "empty": (lambda: "", "is damaged"),
    "other JSON": (lambda: "[1]", "not a model"),
    "deep": (lambda: "[" * 100000, "is damaged"),
    "huge": (lambda: " " * (2 << 20), "larger than"),
    "no line": (lambda: edited(lambda model: model["counter"]["lines"].pop()), "is damaged"),
    "no floor": (lambda: edited(lambda model: model["counter"]["lines"][0].update(floor=0)), "is damaged"),
    "counts": (lambda: edited(lambda model: model["counter"].update(cores=[*range(1, 99)])), "is damaged"),
    "falling counts": (lambda: edited(lambda model: model["counter"].update(cores=[2, 1])), "is damaged"),
    "long event": (lambda: edited(lambda model: model["counter"].update(event="x" * 999)), "is damaged"),
    "negative cost": (lambda: edited(lambda model: model["costs_ns"].update(fork=-1)), "is damaged"),
}


@needs_two_cpus
@pytest.mark.parametrize("kind", DAMAGED)
def test_a_bad_model_is_a_problem(kind):
    make_text, words = DAMAGED[kind]
    install_model(make_text())
    calibration = doctor()["calibration"]
    assert calibration["status"] == "problem" and words in calibration["summary"]
    assert calibration["facts"]["path"] is None


@needs_two_cpus
def test_a_model_survives_an_editor_and_new_fields():
    install_model("\ufeff" + edited(lambda model: model.update(added_later=[1])).replace(", ", ",\r\n"))
    assert doctor()["calibration"]["facts"]["event"] == FED_EVENT


@needs_two_cpus
def test_the_users_model_comes_before_the_systems_unless_it_is_bad():
    install_model(path=system_model())
    install_model()
    assert doctor()["calibration"]["facts"]["path"] == str(user_model())
    install_model(simulated_model_text()[:-9])
    assert doctor()["calibration"]["facts"]["path"] == str(system_model())


def test_it_finds_the_daemon():
    with started([REGULD]):
        socket = wait_until(lambda: doctor()["daemon"]["facts"]["socket"])
    assert socket.startswith(os.environ["XDG_RUNTIME_DIR"])


def test_it_finds_the_features_that_this_kernel_is_new_enough_for():
    """A filter, as in a container, may refuse any of them. The missing ones are tested in old_systems/."""
    linux = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    since = {"pidfds": (5, 3), "clone_into_cgroup": (5, 7), "sample_page_sizes": (5, 11), "lost_sample_count": (6, 0)}
    if os.uname().machine == "x86_64":
        since["syscall_user_dispatch"] = (5, 11)
    if "Seccomp:\t2" in Path("/proc/self/status").read_text():
        since = {name: since[name] for name in ("sample_page_sizes", "lost_sample_count")}
    facts = doctor()["kernel"]["facts"]
    assert facts["release"] == os.uname().release
    assert [name for name, version in since.items() if linux >= version and not facts[name]] == []
