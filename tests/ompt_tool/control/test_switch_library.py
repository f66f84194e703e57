"""The library obeys 'regul enable', 'regul disable' and the exemptions.

Regulated regions shrink to one thread here, so the size of a team shows whether it was regulated.
"""

import os
import re
import subprocess

import pytest
from cli_support import in_login
from config_support import configure, system_folder, user_folder
from folding import needs_two_cpus
from support import LIBRARY, REGUL, build, run, started, wait_until

SHRINK = "[run]\ncores = 1\nshrink = yes\n"

pytestmark = needs_two_cpus


@pytest.fixture(params=["gcc", "clang"])
def program(request):
    configure(system_folder(), SHRINK)
    return build("control/team_on_request.c", request.param)


def preloaded(program):
    return run([program], {"LD_PRELOAD": LIBRARY}, input="x")


def test_exempt_programs_and_users_are_left_alone(program):
    for line, team in [("program = other", 1), (f"program = {program}", 2), (f"user = {os.getuid()}", 2)]:
        configure(user_folder(), f"[exempt]\n{line}\n")
        done = preloaded(program)
        assert (done.stdout, done.stderr) == (f"{team}\n", "")
    assert "exempts this user" in run([REGUL, "run", program], input="x").stderr


def test_a_region_is_exempt_as_the_summary_names_it(program):
    name, offset = re.search(r"\((\S+)\+(0x\w+)\)", run([REGUL, "run", program], input="x").stderr).groups()
    configure(user_folder(), f"[exempt]\nregion = {name}+{offset}0\n")
    assert preloaded(program).stdout == "1\n"
    configure(user_folder(), f"[exempt]\nregion = {name}+{offset}\n")
    done = run([REGUL, "run", program], input="x")
    assert done.stdout == "2\n" and "exempt" in done.stderr


def test_a_mistake_leaves_a_preloaded_program_unregulated(program):
    path = configure(user_folder(), "[exempt]\nprogam = a\n")
    done = preloaded(program)
    assert (done.returncode, done.stdout) == (0, "2\n")
    assert f"{path}:2:" in done.stderr and done.stderr.count("\n") == 1


def test_a_running_program_obeys_disable(program):
    assert run([REGUL, "enable"]).returncode == 0
    with started(in_login(program), stdin=subprocess.PIPE) as process:
        def team():
            print(file=process.stdin, flush=True)
            return int(process.stdout.readline())

        assert team() == 1
        assert run([REGUL, "disable"]).returncode == 0
        wait_until(lambda: team() == 2, timeout=30)
    left_open = {"LD_PRELOAD": LIBRARY, "REGUL_STARTED_BY": "login"}
    assert run([program], left_open, input="x").stdout == "2\n"
    assert run([REGUL, "run", program], left_open, input="x").stdout == "1\n"
