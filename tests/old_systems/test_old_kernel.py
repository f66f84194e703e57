"""Linux 4.18, simulated: every process that these tests start runs under the filter of cases/old_kernel.c.

Most of the tests are those of other files, which are repeated here.
"""

import errno
import importlib.util
import json
import os
import subprocess
import sys
import threading

import pytest
from cli_support import assert_one_line
from counters import needs_perf_events
from daemons import leave_nothing  # noqa: F401
from daemons import Daemon, home, is_gone, pid_in, regul, submit
from support import ARCHIVE, REGUL, ROOT, build, children, run, wait_until

FEATURES = ["syscall_user_dispatch", "pidfds", "clone_into_cgroup", "sample_page_sizes", "lost_sample_count"]
REAL_POPEN = subprocess.Popen.__init__
IN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]

needs_pid_namespace = pytest.mark.skipif(run([*IN_PID_NAMESPACE, "true"]).returncode != 0,
                                         reason="this user cannot make a pid namespace")


@pytest.fixture(autouse=True)
def old_kernel(private_environment, monkeypatch, tmp_path):
    launcher = build("old_kernel.c", openmp=False)
    if run([launcher, "true"]).returncode:
        pytest.skip("seccomp cannot pass system calls to a listener here")

    def start(process, command, *arguments, **options):
        REAL_POPEN(process, [launcher, *command], *arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", start)
    monkeypatch.chdir(tmp_path)


def repeated(file, *names):
    """Returns a class that has these tests of another file, with that file's marks."""
    spec = importlib.util.spec_from_file_location("repeated", ROOT / "tests" / file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    tests = {f"test_{name}": staticmethod(getattr(module, f"test_{name}")) for name in names}
    return type("Repeated", (), {"pytestmark": getattr(module, "pytestmark", []), **tests})


TestQueue = repeated("daemon/queue/test_queue.py", "submit_starts_a_daemon_and_keeps_folder_environment_and_umask",
                     "hold_release_and_cancel_a_started_job", "log_follows_a_job_from_before_its_start_to_its_end")
TestSharing = repeated("daemon/sched/test_sharing.py", "jobs_get_idle_lent_and_serial_cores")
TestRecovery = repeated("daemon/test_recovery.py", "a_new_daemon_adopts_jobs_and_their_statuses",
                        "a_job_whose_supervisor_is_killed_runs_on_and_is_listed_as_lost",
                        "a_job_runs_on_when_its_supervisor_and_the_daemon_die_together")
TestFill = repeated("cli/test_fill.py", "the_whole_tree_stops_and_continues", "a_job_that_keeps_forking_stops_too",
                    "no_job_stays_stopped_whoever_is_killed", "fill_end_kill_ends_the_tree_even_if_it_ignores_sigterm",
                    "a_real_program_lends_the_core_that_it_gives_up")
TestRecord = repeated("lab/test_counter_commands.py", "the_commands_input_output_and_status_are_its_own",
                      "a_running_process_is_watched_with_its_threads_and_later_children",
                      "the_duration_ends_a_command_and_leaves_a_process_alone")
TestCalibration = repeated("calib/test_calibrate.py", "a_kernel_event_needs_no_prefix")
TestMemory = repeated("memory/test_memory.py", "the_children_of_a_script_add_up", "shared_cache_lines_are_told_apart")
TestMemoryApi = repeated("libregul/mem/test_memory_api.py", "samples_dropped_from_a_full_buffer_are_counted",
                         "every_thread_is_sampled_in_order_and_no_name_is_a_formula")


def test_the_filter_refuses_a_later_call():
    done = run([sys.executable, "-c", "import os; os.pidfd_open(os.getpid())"])
    assert f"Errno {errno.ENOSYS}" in done.stderr


def kernel_check():
    return json.loads(run([REGUL, "doctor", "--json"]).stdout)["checks"]["kernel"]


def test_doctor_names_what_is_missing():
    kernel = kernel_check()
    assert kernel["status"] == "note"
    assert kernel["facts"] == {"release": os.uname().release, **dict.fromkeys(FEATURES, False)}
    assert "an inline system call in a carried share is not seen" in " ".join(regul("doctor").stdout.split())


@needs_perf_events
@pytest.mark.parametrize("pid, words", [(None, "a thread's number"), (2147483647, "No such process")])
def test_record_tells_a_thread_from_a_missing_process(pid, words):
    finished = threading.Event()
    thread = threading.Thread(target=finished.wait)
    thread.start()
    try:
        assert_one_line(run([REGUL, "record", "--duration", "1ms", "--pid", pid or thread.native_id]), 125, words)
    finally:
        finished.set()


@needs_pid_namespace
def test_no_signal_reaches_a_process_that_has_reused_the_pid():
    done = run([*IN_PID_NAMESPACE, build("daemon/reused_pid.c", "gcc", ARCHIVE, openmp=False)])
    assert (done.returncode, done.stdout) == (0, "the first was signalled, and the second was not\n"), done.stderr


@needs_pid_namespace
def test_cancel_ends_the_first_process_of_a_pid_namespace():
    Daemon().start()
    submit(f"echo $$ > {home()}/pid; exec unshare --pid --fork setsid sleep 600")
    outer = pid_in(home() / "pid")
    (first,) = wait_until(lambda: children(outer))
    regul("cancel", 1)
    regul("wait", 1, status=125)
    assert is_gone(first)
