"""Boots an emulated machine, runs pytest in it, and exits with pytest's status. 'make emulated' runs this.

    boot.py MACHINE FOLDER BUILD LIST [PYTEST'S ARGUMENTS]

FOLDER is what unpack-root has filled, and BUILD holds regul for that machine. LIST is "full" or "short", and names the
machine's list of tests. It is not used if the arguments name a file or a folder.
"""

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import compilers
import initramfs
from machines import MACHINES

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[1]
SLOWDOWN = 5  # multiplies the tests' time limits
TEST_TIMEOUT_S = 300
MOST_SILENCE_S = TEST_TIMEOUT_S + 60  # pytest prints something for each test
PASSED_ON = ["TEST_EXPECTED_SKIPS", "TEST_THOROUGH", "TEST_SEEDS"]
KERNEL_OPTIONS = " ".join([
    "panic=-1 loglevel=4 mitigations=off nowatchdog cryptomgr.notests",
    "norandmaps",  # QEMU then need not translate the libraries again for each process
    "numa_balancing=disable",  # pages stay on the node where they were first touched
    "sysctl.kernel.perf_event_paranoid=2",
    "systemd.unit=tests.service systemd.mask=getty.target systemd.log_color=0",
])


def settings_for(machine, build, list_name, arguments):
    settings = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    if not any((SOURCES / word.partition("::")[0]).exists() for word in arguments):
        settings["TEST_LIST"] = HERE / machine.name / f"{list_name}.txt"
    options = ["-q", "-p", "pytest_timeout", f"--timeout={TEST_TIMEOUT_S}", *arguments]
    return {**settings, "INIT": machine.init, "SOURCES": SOURCES, "PYTEST_ADDOPTS": shlex.join(options),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "TEST_MACHINE": machine.name, "TEST_SLOWDOWN": SLOWDOWN,
            "TEST_BUILD": build, "TEST_CASES": build / "tests/emulated-cases"}


def qemu_command(machine, folder, build):
    def share(tag, path, writable):
        escaped = str(path).replace(",", ",,")
        return ["-fsdev", f"local,id={tag},path={escaped},security_model=none,multidevs=remap,"
                          f"readonly={'off' if writable else 'on'}",
                "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]

    return ["setpriv", "--pdeathsig", "KILL", f"qemu-system-{machine.name}", *machine.hardware.split(),
            "-accel", "tcg", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-serial", "stdio",
            "-kernel", next(folder.glob("kernel/boot/vmlinuz-*")), "-initrd", folder / "initramfs",
            "-append", f"console={machine.console} {KERNEL_OPTIONS}",
            *share("packages", folder / "root", False), *share("sources", SOURCES, False),
            *share("build", build, True), *share("exchange", folder / "exchange", True)]


def attend(qemu, machine, folder):
    """Copies pytest's output and serves the compilers until the tests end. Returns why they did not, or None."""
    exchange = folder / "exchange"
    heard = time.monotonic()
    with open(exchange / "output", "rb") as output:
        while True:
            ended = (exchange / "status").exists()
            if text := output.read():
                sys.stdout.buffer.write(text)
                sys.stdout.flush()
                heard = time.monotonic()
            if ended:
                return None
            if qemu.poll() is not None:
                return "stopped before its tests ended"
            if time.monotonic() - heard > MOST_SILENCE_S:
                return f"has printed nothing for {MOST_SILENCE_S} s"
            compilers.serve(exchange, machine, folder / "root")
            time.sleep(0.05)


def report_tally(path):
    if not path.exists():
        return
    if "TEST_TALLY" in os.environ:
        with open(os.environ["TEST_TALLY"], "a") as tally:
            tally.write(path.read_text())
    else:
        print("{} passed, {} failed, {} skipped".format(*path.read_text().split()))


def run_tests(machine, folder, build, settings):
    exchange, log = folder / "exchange", folder / "console.log"
    shutil.rmtree(exchange, ignore_errors=True)
    exchange.mkdir()
    (exchange / "output").touch()
    initramfs.write(folder / "initramfs", folder, settings)
    print(f"On the emulated {machine.name} machine, whose console is in {log}:", flush=True)
    with open(log, "w") as console, subprocess.Popen(qemu_command(machine, folder, build), stdin=subprocess.DEVNULL,
                                                     stdout=console, stderr=console) as qemu:
        try:
            failure = attend(qemu, machine, folder)
        finally:
            qemu.kill()
    if failure:
        last_lines = log.read_text(errors="replace").splitlines()[-40:]
        print(f"\nThe emulated machine {failure}. The end of its console:", *last_lines, sep="\n", file=sys.stderr)
        return 1
    report_tally(exchange / "tally")
    return int((exchange / "status").read_text())


def main(name, folder, build, list_name, *arguments):
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    machine, folder, build = MACHINES[name], Path(folder).resolve(), Path(build).resolve()
    with open(folder.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # one machine runs at a time
        return run_tests(machine, folder, build, settings_for(machine, build, list_name, arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
