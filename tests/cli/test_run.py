"""regul run: its options, its errors, and what it hands to the program."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from cli_support import assert_one_line, install
from config_support import configure, user_folder
from support import LIBRARY, REGUL, build, run, started, wait_until

RUN = [REGUL, "run"]


def variables(*options, env=None, regul=REGUL):
    done = run([regul, "run", *options, "env", "-0"], env)
    assert done.returncode == 0, done.stderr
    return dict(pair.split("=", 1) for pair in done.stdout.split("\0") if pair)


def test_options_set_their_variables_and_override_the_environment():
    found = variables("--cores=3", "--fold", "turns", "--estimator", "probe", "--min-gain", ".5",
                      "--max-slowdown", "10%", "--quiet", env={"REGUL_CORES": "many"})
    names = ("CORES", "FOLD", "ESTIMATOR", "MIN_GAIN", "MAX_SLOWDOWN", "QUIET")
    assert [found[f"REGUL_{name}"] for name in names] == ["3", "turns", "probe", ".5", "10%", "1"]


def test_help_lists_the_options_within_80_columns():
    done = run([*RUN, "--help"])
    assert done.returncode == 0
    assert all(f"--{name} " in done.stdout for name in ("fill", "fill-end", "cores", "observe", "shrink"))
    assert max(map(len, done.stdout.splitlines())) <= 80


@pytest.mark.parametrize("words, env, named", [
    ([], {}, "no program"), (["--"], {}, "no program"), (["--cores"], {}, "--cores needs a value"),
    (["--cores", "--", "true"], {}, "--cores needs a value"),
    (["--cores", "0", "true"], {}, "--cores is '0'"),
    (["--min-gain=0,4", "true"], {}, "such as 0.4"), (["--core", "1", "true"], {}, "unknown option '--core'"),
    (["--fold", "a\nb\033", "true"], {}, "'a?b?'"), (["--fill", "", "true"], {}, "a shell command"),
    (["--fill-end", "later", "true"], {}, "wait or kill"),
    (["--fill=true"] * 257 + ["true"], {}, "256 times"),
    (["--observe", "--cores", "1", "true"], {}, "cannot go with"),
    (["true"], {"REGUL_FOLD": "twice"}, "REGUL_FOLD is 'twice'")])
def test_a_bad_option_or_variable_gets_one_line(words, env, named):
    assert_one_line(run([*RUN, *words], env), 125, named)


def test_a_mistake_in_the_configuration_gets_one_line():
    path = configure(user_folder(), "[run]\ncores = all\n")
    assert_one_line(run([*RUN, "true"]), 125, f"{path}:2:")


def test_a_program_that_cannot_run_gets_one_line(tmp_path):
    script = tmp_path / "my-script"
    script.write_text("#!/no/such/shell\n")
    assert_one_line(run([*RUN, script]), 126, "Permission denied")
    script.chmod(0o755)
    assert_one_line(run([*RUN, script]), 127, "interpreter")
    assert_one_line(run([*RUN, "my-script"], cwd=tmp_path), 127, "./my-script")
    assert_one_line(run([*RUN, "no-such-program"]), 127, "cannot find 'no-such-program'")
    assert_one_line(run([*RUN, tmp_path]), 126, "folder")


def test_arguments_input_output_and_status_pass_through():
    words = ["", "two words", "--quiet", "--", "*", "é\n"]
    script = 'printf "[%s]" "$@"; cat; echo error >&2; exit 42'
    done = run([*RUN, "--quiet", "sh", "-c", script, "sh", *words], input="input\0")
    assert done.stdout == "".join(f"[{word}]" for word in words) + "input\0"
    assert (done.returncode, done.stderr) == (42, "error\n")


@pytest.mark.parametrize("options", [[], ["--fill", "true"]])
def test_the_program_has_exactly_the_descriptors_that_regul_got(options):
    listing = ["sh", "-c", "for n in 0 1 2 3 4 5 6 7 8 9; do [ -e /proc/$$/fd/$n ] && echo $n; done; exit 0"]
    done = run(["sh", "-c", 'exec "$@" <&- 2>&- 7</dev/null', "sh", *RUN, *options, *listing])
    assert (done.returncode, done.stdout.split()) == (0, ["1", "7"])


@pytest.mark.parametrize("options", [[], ["--fill", "true"]])
def test_a_pipe_that_the_program_closes_is_closed(options):
    reader, writer = os.pipe()
    script = f"exec >&- {writer}>&-; read line"
    with started([*RUN, *options, "bash", "-c", script], stdin=subprocess.PIPE, pass_fds=[writer]) as regul:
        os.close(writer)
        assert regul.stdout.read() == "" and os.read(reader, 1) == b""
        assert regul.poll() is None
    os.close(reader)


def test_a_summary_that_nobody_reads_leaves_the_status_alone():
    with started([*RUN, "sh", "-c", "read line; exit 3"], stdin=subprocess.PIPE) as regul:
        regul.stderr.close()
        regul.stdin.close()
        assert regul.wait(30) == 3


def test_an_existing_preload_is_kept_and_regul_is_loaded_once(tmp_path):
    other = shutil.copy(LIBRARY, tmp_path)
    found = variables(env={"LD_PRELOAD": f"libm.so.6 {other}:libdl.so.2"})
    assert found["LD_PRELOAD"] == f"libm.so.6:libdl.so.2:{LIBRARY.resolve()}"


@pytest.mark.parametrize("name", ["plain", "my programs", "a:b", "$LIB"])
def test_the_library_is_found_beside_an_installed_regul(tmp_path, name):
    (tmp_path / "link").symlink_to(install(tmp_path / name))
    done = run([tmp_path / "link", "run", "--quiet", "cat", "/proc/self/maps"])
    assert (done.returncode, done.stderr) == (0, "")
    assert f"{tmp_path / name}/lib/libregul.so" in done.stdout


def test_a_library_that_cannot_be_preloaded_gets_one_line(tmp_path):
    regul = install(tmp_path / "a b")
    assert_one_line(run([regul, "run", "true"], {"XDG_RUNTIME_DIR": tmp_path / "a b"}), 125, "has a space")
    (tmp_path / "a b/lib/libregul.so").unlink()
    assert_one_line(run([regul, "run", "true"]), 125, "libregul.so", "make")


def test_the_statistics_folder_is_private_and_removed(tmp_path):
    script = 'cd /; stat -c "%a %n" "$REGUL_LEDGER"; touch "$REGUL_LEDGER/rubbish"; kill -KILL $$'
    done = run([*RUN, "sh", "-c", script], {"TMPDIR": "."}, cwd=tmp_path)
    assert done.stdout.startswith(f"700 {tmp_path}/") and not list(tmp_path.iterdir())
    assert Path(variables(env={"TMPDIR": "/no/such/folder"})["REGUL_LEDGER"]).parent == Path("/tmp")


def test_a_program_built_with_address_sanitizer_starts():
    program = build("named_region.cpp", "gcc", "-fsanitize=address")
    done = run([*RUN, program], {"ASAN_OPTIONS": "detect_leaks=0"})
    assert done.returncode == 0 and "physics::Grid::relax" in done.stderr
    assert variables(env={"ASAN_OPTIONS": "detect_leaks=0"})["ASAN_OPTIONS"].endswith(":detect_leaks=0")


def test_jobs_are_waited_for_and_a_failed_one_is_named():
    done = run([*RUN, "--cores", "1", "--fill", 'echo "job[$LD_PRELOAD$REGUL_CORES]"', "--fill", "exit 7",
                "sh", "-c", "echo program; exit 3"])
    assert (done.returncode, done.stdout) == (3, "program\n")
    assert "job[]\n" in done.stderr and "jobs used" in done.stderr
    assert [line for line in done.stderr.splitlines() if "fill job" in line] == [
        "regul: fill job failed with status 7: exit 7"]


def test_jobs_can_be_killed_when_the_program_ends():
    done = run([*RUN, "--fill", "sleep 1000", "--fill-end", "kill", "true"])
    assert done.returncode == 0 and "sleep 1000" in done.stderr and "failed" not in done.stderr


def test_an_interrupt_ends_the_program_and_the_jobs():
    with started([*RUN, "--fill", "sleep 1000", "sh", "-c", "echo ready; exec sleep 1000"]) as regul:
        regul.stdout.readline()
        os.killpg(regul.pid, signal.SIGINT)
        regul.communicate(timeout=30)  # a surviving job would hold standard error open
        assert regul.returncode == -signal.SIGINT


def test_an_interrupt_ends_the_wait_for_jobs(tmp_path):
    with started([*RUN, "--fill", "touch begun; sleep 1000", "true"], cwd=tmp_path) as regul:
        wait_until((tmp_path / "begun").exists)
        regul.send_signal(signal.SIGINT)
        regul.communicate(timeout=30)
        assert regul.returncode == -signal.SIGINT
