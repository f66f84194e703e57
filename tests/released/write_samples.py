"""Writes the samples of a release. Start it through write-samples, which prepares its environment."""

import concurrent.futures
import gzip
import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import samples
from counters import on_two_cpus
from daemons import Daemon, end_own_processes, home, own_processes, regul, states, submit
from samples import on_idle_pair, program
from support import LIBRARY, REGUL, run, started, wait_until

# What to give a flag, by the flag's name or else by the placeholder in its help.
FLAG_VALUES = {
    "--fill-end": ["wait", "kill"], "--fold": ["auto", "turns", "carry"], "--estimator": ["auto", "model", "probe"],
    "--event": ["kernel:task-clock"], "--max-slowdown": ["10", "2.5%"], "-e": ["task-clock"],
    "COMMAND": ["true"], "DIR": ["."], "FILE": ["file"], "EVENTS": ["kernel:page-faults"], "K": ["1"], "G": ["0.4"],
    "N": ["5"], "PID": ["1"], "TIME": ["100ms", "90s"], "SIZE": ["2G"], "ID,...": ["1,2"], "XxYxZ": ["8x8x4"],
}

# The commands whose requests and replies are recorded, in this order, each with its input.
COMMANDS = [
    ("jobs --json", ""), ("log 1", ""), ("wait 1 2", ""), ("top --once", ""),
    ("submit --priority -3 --after 1 --timeout 90s --memory 1M --hold -- echo submitted", ""),
    ("submit --hold", "echo one\necho two\n"),
    ("hold 8", ""), ("cancel 8", ""), ("release --all", ""), ("drain", ""), ("jobs --clear", ""),
    ("drain --resume", ""),
]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1) + "\n")


def store(source, target):
    """Copies a file or a folder. Large files are mostly zeros, and are stored compressed."""
    if source.is_dir():
        for path in source.iterdir():
            store(path, target / path.name)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    data = source.read_bytes()
    if len(data) > 16384 and source.suffix != ".json":
        target, data = Path(f"{target}.gz"), gzip.compress(data, mtime=0)
    target.write_bytes(data)


def json_of(*words):
    return json.loads(regul(*words, "--json").stdout)


def write_interfaces(out, sources):
    write_json(out / "symbols.json", samples.exported_symbols())
    write_json(out / "variables.json", samples.variable_names())
    commands = {}
    for command in ["reguld", *(f"regul {name}" for name in re.findall(r"^  (\w+)  ", regul("--help").stdout, re.M))]:
        flags, uses = samples.documented_flags(command), []
        for flag, placeholder in flags.items():
            if flag in ("--help", "--version"):  # they would end the command before it reads the others
                continue
            for value in (FLAG_VALUES.get(flag) or FLAG_VALUES[placeholder]) if placeholder else [None]:
                uses.append(f"{flag} {value}" if value else flag)
            if value and flag.startswith("--"):
                uses.append(f"{flag}={value}")
        assert samples.accepts(command, *" ".join(uses).split()), command
        commands[command] = {"flags": flags, "uses": uses}
    write_json(out / "commands.json", commands)

    for header in sources.glob("libregul/**/regul*.h"):
        store(header, out / "include" / f"{header.name}.txt")  # the suffix keeps formatters away
    api_user = samples.api_user(out)
    write_json(out / "api.json", {mode: regul(*mode.split(), program=api_user).stdout.splitlines()
                                  for mode in ("", "layout", "sample")})
    write_json(out / "events.json", json_of("events", "--all", "task-clock"))


def write_configuration(out):
    regul("enable", "--user")
    store(home() / ".profile", out / "config/profile")
    store(home() / ".config/regul/login.sh", out / "config/login.sh")
    store(samples.HERE / "regul.conf", out / "config/regul.conf")
    regul("--check", "--config", out / "config/regul.conf", program=samples.REGULD)


def write_calibration(out):
    """A software event stands in for a PMU's, so that any machine can use the model."""
    regul("calibrate", "--quick", "--force", "--event", "kernel:task-clock", timeout=600, preexec_fn=on_two_cpus)
    model = home() / ".local/share/regul/model.json"
    assert samples.read_json(model)["machine"] == samples.fingerprint()
    assert samples.read_json(model)["counter"]["event"] == "kernel:task-clock"
    store(model, out / "model.json")
    Daemon().start()
    write_json(out / "doctor.json", json_of("doctor"))


def write_decision_cache(out):
    """A stall can spoil the trials of a run, so this may take some tries."""
    key, cache = samples.cache_key(), samples.cache_file()
    for attempt in range(50):
        cache.unlink(missing_ok=True)
        regul("run", "--", program(), 400000, **on_idle_pair())
        data = cache.read_bytes() if cache.exists() else b""
        [region] = samples.profile_of(home() / f"run{attempt}", program(), 1, **on_idle_pair())["regions"]
        if region["reason"] == "faster" and region["curve"][-1]["speedup"] > 0.02:
            break
    else:
        sys.exit("write-samples: the machine is too busy for trials. Try again when it is idle.")
    assert samples.read_cached(data, key), "samples.cache_key() is not how this release makes its keys"
    cache.write_bytes(data)
    store(cache, out / "cache" / cache.name)
    write_json(out / "cache/contents.json", {"key": key, "region": region})


def write_runs(out):
    """Reports are made from copies, as the tests make theirs."""
    for kind in ("traced", "counted", "memory", "mpi"):
        store(samples.record_run(kind, home() / kind), out / "runs" / kind)
    run([program(), "uneven"], {"LD_PRELOAD": LIBRARY, "REGUL_OUT": home() / "unfinished", "REGUL_TRACE": 1})
    store(home() / "unfinished", out / "runs/unfinished")
    runs = samples.restore(out / "runs", home() / "copies")
    shutil.rmtree(program().parent)  # the tests do not have this program either, from which to look up names
    samples.build.cache_clear()
    for folder in runs.iterdir():
        write_json(out / f"reports/{folder.name}.json", json_of("report", folder))
    write_json(out / "reports/diff.json", json_of("diff", runs / "counted", runs / "traced"))


def write_queue(out):
    """Leaves a drained queue with a job in each state, as a daemon that was stopped leaves it."""
    def add(command, *options):
        return submit(command, *options, cwd="/usr", umask=0o027, env={"GREETING": "hello"})

    daemon = Daemon(freezer="no").start()
    add("echo output; echo errors >&2")
    add("exit 3", "--priority", "-7")
    add("true", "--after", "2")
    add("sleep 600", "--timeout", "100ms")
    regul("cancel", add("true", "--hold"))
    wait_until(lambda: states() == ["done", "failed", "skipped", "timed-out", "cancelled"])
    add("echo started; sleep 600")
    add(f"until [ -e {home()}/end ]; do sleep 0.01; done; exit 7")
    wait_until(lambda: states()[5:] == ["running", "running"])
    wait_until((daemon.state / "logs/6").read_text)
    with started([REGUL, "drain"]):
        wait_until(lambda: "drain" in regul("top", "--once").stdout)
    add('echo "$REGUL_JOB $GREETING $PWD $(umask)"', "--priority", "5", "--timeout", "1h", "--memory", "1M")
    add("echo after", "--after", "1,8")
    add("echo 'h\u00e9ld'", "--hold")
    daemon.kill(signal.SIGTERM)

    # Job 7 ends while there is no daemon. Job 6 still runs, so a daemon that opens the copy finds it lost.
    (home() / "end").touch()
    wait_until(lambda: 2 in samples.decode((daemon.state / "records/7").read_bytes())[0][1])
    for name in ("queue.db", "logs", "records"):
        store(daemon.state / name, out / "queue" / name)


def write_commands_socket(out):
    daemon = samples.daemon_with_queue(out).start()
    wait_until(lambda: states()[5:7] == ["lost", "failed"])
    write_json(out / "jobs.json", json_of("jobs"))
    store(wait_until(lambda: next(daemon.runtime.glob("metrics.prom"), None)), out / "metrics.prom")

    def forward(request):
        reply, fds = samples.ask(daemon, request)
        passed = os.pread(fds[0], 4096, 0).decode() if fds else None
        exchanges.append({"request": request.hex(), "reply": reply.hex(), "file": passed})
        return reply, fds

    commands = []
    for line, text in COMMANDS:
        exchanges = []
        status, output = samples.serve_command(line.split(), text, forward)
        commands.append({"command": line, "input": text, "status": status, "output": output, "exchanges": exchanges})
    write_json(out / "sockets/queue.json", commands)


def relay(ends, packets):
    """Passes packets between two named sockets until one closes, and notes each with its sender's name."""
    while True:
        for sender in select.select(list(ends), [], [])[0]:
            [receiver] = set(ends) - {sender}
            try:
                packet = sender.recv(1 << 16)
                if not packet:
                    return
                packets.append({"from": ends[sender], "frame": packet.hex()})
                receiver.send(packet)
            except ConnectionError:
                return


def decoded(packets, kind):
    frames = [samples.decode(bytes.fromhex(packet["frame"]))[0] for packet in list(packets)]
    return [found for its_kind, found in frames if its_kind == kind]


def write_programs_socket(out):
    """The daemon has one core, so it limits the program's team of two."""
    daemon, packets = Daemon(cores=1, max_slowdown=7).start(), []
    with concurrent.futures.ThreadPoolExecutor() as pool, \
            samples.listen(home() / "relay.sock", socket.SOCK_SEQPACKET) as listener, \
            started([REGUL, "run", program(), "wait"], stdin=subprocess.PIPE,
                    **on_idle_pair(REGUL_SOCKET=home() / "relay.sock")):
        pool.submit(relay, {samples.accept(listener): "program", daemon.connect("programs.sock"): "daemon"}, packets)
        wait_until(lambda: any(samples.number(region.get(7)) == 1 for region in decoded(packets, samples.REGION)))
    write_json(out / "sockets/programs.json", packets)


def write_supervisor_socket(out):
    """A second daemon reaches the job's supervisor through a relay, and holds, releases and cancels the job."""
    daemon, packets = Daemon(freezer="no").start(), []
    submit('echo "$REGUL_JOB $GREETING $PWD $(umask)"; exec sleep 600', "--timeout", "1h", cwd="/usr", umask=0o027,
           env={"GREETING": "hello"})
    wait_until(lambda: (daemon.state / "logs/1").exists() and (daemon.state / "logs/1").read_text())
    [supervisor_pid] = [pid for pid in own_processes() if Path(f"/proc/{pid}/comm").read_text() == "regul-keeper\n"]
    launch = Path(f"/proc/{supervisor_pid}/fd/3").read_bytes()
    daemon.kill(signal.SIGTERM)

    path = daemon.state / "keepers/1"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as supervisor, \
            open(daemon.state / "records/1", "rb") as record:
        supervisor.connect(str(path))
        path.unlink()
        with concurrent.futures.ThreadPoolExecutor() as pool, samples.listen(path, socket.SOCK_SEQPACKET) as listener:
            daemon.start()
            pool.submit(relay, {samples.accept(listener): "daemon", supervisor: "supervisor"}, packets)
            wait_until(lambda: decoded(packets, samples.RECORD))
            for command, action in (("hold", 2), ("release", 1), ("cancel", 3)):
                before = len(packets)
                regul(command, "1")
                wait_until(lambda: any(samples.number(order.get(1)) == action
                                       for order in decoded(packets[before:], samples.ORDER)))
        last = record.read().rstrip(b"\0").ljust(int.from_bytes(os.pread(record.fileno(), 4, 4), sys.byteorder), b"\0")
    write_json(out / "sockets/supervisor.json", {"launch": launch.hex(), "packets": packets, "record": last.hex()})


def main(work, sources, out):
    socket.sethostname("sample")
    del os.environ["PYTHONPATH"]  # jobs keep their submitter's environment
    out.mkdir()
    steps = [lambda out: write_interfaces(out, sources), write_configuration, write_queue, write_commands_socket,
             write_programs_socket, write_supervisor_socket, write_runs, write_decision_cache, write_calibration]
    folder = work / "home"
    os.environ.update(HOME=str(folder), XDG_RUNTIME_DIR=str(folder), REGUL_ROOT=str(folder / "root"))
    for step in steps:
        folder.mkdir(0o700)
        try:
            step(out)
        finally:
            end_own_processes()
            shutil.rmtree(folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
