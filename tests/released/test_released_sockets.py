"""Replays each side of a release's recorded exchanges to the other side in this build, since an upgrade mixes them."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess

import samples
from counters import needs_two_cpus
from daemons import Daemon, home, jobs, leave_nothing, regul, state_of, states  # noqa: F401
from samples import CLAIM, DONE, JOB, MACHINE, OFFER, ORDER, PROGRAM, RECORD, REGION, SUBMIT
from samples import decode, each_release, number, read_json
from support import REGUL, REGULD, started, wait_until

pytestmark = each_release

REPORT, RUN, STOP, END = range(4)
LOST = 8

# By a frame's type, the tags whose values depend on the machine or the moment, or are words for people.
VARYING = {SUBMIT: {1, 4}, DONE: {2}, JOB: {12}, MACHINE: {11}, OFFER: {5}, ORDER: {3}, RECORD: {6, 7, 10, 13}}
# The tags that may be present in one exchange and absent in the next: a job's user, its CPU time, and counters.
OPTIONAL = {JOB: {2}, RECORD: {8, 9, 11, 12}}
# The highest tag of each type in the protocol's first version. A reader passes over higher ones.
LAST_TAG = {CLAIM: 8, REGION: 9, OFFER: 5, ORDER: 3, RECORD: 14, SUBMIT: 11, samples.REQUEST: 2, DONE: 4, JOB: 18,
            MACHINE: 11}


def essence(data):
    """Decodes frames, and keeps of them what must be the same in every exchange."""
    def reduce(kind, fields):
        varying = VARYING.get(kind, set()) | ({15} if kind == JOB and number(fields.get(3)) == LOST else set())
        return kind, {tag: "present" if tag in varying else content for tag, content in fields.items()
                      if tag <= LAST_TAG[kind] and tag not in OPTIONAL.get(kind, ())}

    return [reduce(kind, fields) for kind, fields in decode(data) if kind in LAST_TAG]


def packets_from(sender, packets):
    return [bytes.fromhex(packet["frame"]) for packet in packets if packet["from"] == sender]


def receive(connection, wanted):
    """Returns the first packet for which wanted(type, fields) is true. The socket's timeout ends the wait."""
    while True:
        packet = connection.recv(1 << 16)
        assert packet, "the other end hung up"
        if wanted(*decode(packet)[0]):
            return packet


def test_the_daemon_answers_the_release_s_commands(release):
    daemon = samples.daemon_with_queue(release).start()
    wait_until(lambda: states()[5:7] == ["lost", "failed"])
    for command in read_json(release / "sockets/queue.json"):
        if command["command"] == "release --all":
            submitted = jobs()
        for exchange in command["exchanges"]:
            reply, fds = samples.ask(daemon, bytes.fromhex(exchange["request"]))
            assert essence(reply) == essence(bytes.fromhex(exchange["reply"])), command["command"]
            with open(fds[0]) if fds else contextlib.nullcontext() as passed:
                assert (passed and passed.read()) == exchange["file"]
    assert submitted[11].items() >= {"command": ["echo", "submitted"], "folder": "/usr", "state": "held",
                                     "priority": -3, "after": [1], "timeout_seconds": 90}.items()
    assert submitted[8]["state"] == "cancelled" and min(jobs()) == 10
    assert [regul("log", "-f", job).stdout for job in (11, 12, 13)] == ["submitted\n", "one\n", "two\n"]


def test_the_commands_work_with_the_release_s_daemon(release):
    def answer(request):
        exchange = exchanges.pop(0)
        assert essence(request) == essence(bytes.fromhex(exchange["request"])), command["command"]
        (home() / "passed").write_text(exchange["file"] or "")
        return bytes.fromhex(exchange["reply"]), [os.open(home() / "passed", os.O_RDONLY)] if exchange["file"] else []

    for command in read_json(release / "sockets/queue.json"):
        words, exchanges = command["command"].split(), command["exchanges"]
        status, output = samples.serve_command(words, command["input"], answer)
        assert (status, exchanges) == (command["status"], []), words
        if "--json" in words:
            assert samples.changed_values(json.loads(command["output"]), json.loads(output)) == []
        elif words[0] == "top":
            assert "echo after" in output
        else:
            assert output == command["output"], words


def test_the_daemon_serves_the_release_s_library(release):
    packets = read_json(release / "sockets/programs.json")
    sent, offer = packets_from("program", packets), packets_from("daemon", packets)[-1]
    claim, region = ({kind: fields for kind, fields in decode(b"".join(sent))}[kind] for kind in (CLAIM, REGION))
    daemon = Daemon(cores=1, max_slowdown=7).start()

    def shown():
        status = dict(decode(samples.ask(daemon, samples.STATUS_REQUEST)[0]))
        return [status[PROGRAM].get(tag) for tag in (4, 5, 6)], {tag: status.get(REGION, {}).get(tag) for tag in region}

    with daemon.connect("programs.sock") as connection:
        for packet in sent:
            connection.send(packet)
        assert essence(receive(connection, lambda kind, fields: kind == OFFER and 2 in fields)) == essence(offer)
        wait_until(lambda: shown() == ([claim[tag] for tag in (1, 2, 3)], region))


@needs_two_cpus
def test_the_library_obeys_the_release_s_daemon(release):
    """The recorded offer grants one core to a team of two."""
    def on_one_core(kind, fields):
        return kind == REGION and number(fields.get(7)) == 1

    packets, path = read_json(release / "sockets/programs.json"), home() / "stand-in.sock"
    sent = packets_from("program", packets)
    with samples.listen(path, socket.SOCK_SEQPACKET) as listener, \
            started([REGUL, "run", samples.program(), "wait"], stdin=subprocess.PIPE,
                    **samples.on_idle_pair(REGUL_SOCKET=path, TMPDIR=home())), samples.accept(listener) as connection:
        assert essence(connection.recv(1 << 16)) == essence(sent[0])
        for packet in packets_from("daemon", packets):
            connection.send(packet)
        [(_, region)] = decode(receive(connection, on_one_core))
    released = next(fields for kind, fields in decode(b"".join(sent)) if on_one_core(kind, fields))
    assert region[1] == bytes(samples.program()) + b"\0" and number(region[3]) > 0 and number(region[4]) > 0
    assert [region.get(tag) for tag in (6, 7, 9)] == [released[tag] for tag in (6, 7, 9)]


def spawn_supervisor(log, launch, record, connection, listener):
    """Starts a supervisor as a daemon does: with all signals blocked, and with these files as descriptors 1 to 6."""
    fds = [fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 10) for file in (log, log, launch, record, connection, listener)]
    pid = os.posix_spawn(REGULD, ["regul-keeper", "--keep"], os.environ, setsid=True, setsigmask=signal.valid_signals(),
                         file_actions=[(os.POSIX_SPAWN_DUP2, fd, target) for target, fd in enumerate(fds, 1)])
    for fd in fds:
        os.close(fd)
    return pid


def test_a_supervisor_obeys_the_release_s_daemon(release):
    recorded = read_json(release / "sockets/supervisor.json")
    orders = {number(decode(packet)[0][1].get(1)): packet for packet in packets_from("daemon", recorded["packets"])}
    (home() / "launch").write_bytes(bytes.fromhex(recorded["launch"]))
    connection, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs, open(home() / "log", "w") as log, open(home() / "launch") as launch, \
            open(home() / "record", "w+") as record, samples.listen(home() / "1", socket.SOCK_SEQPACKET) as listener:
        supervisor = spawn_supervisor(log, launch, record, theirs, listener)
    with connection:
        connection.settimeout(30)
        connection.send(orders[RUN])
        assert wait_until((home() / "log").read_text) == "1 hello /usr 0027\n"
        connection.send(orders[REPORT])
        report = connection.recv(1 << 16)
        assert essence(report) == essence(packets_from("supervisor", recorded["packets"])[0])
        job = number(decode(report)[0][1][6])
        connection.send(orders[STOP])
        wait_until(lambda: state_of(job) == "T")
        connection.send(orders[RUN])
        wait_until(lambda: state_of(job) == "S")
        connection.send(orders[END])
        assert connection.recv(1 << 16) == b"" and os.waitpid(supervisor, 0)[1] == 0
    assert essence((home() / "record").read_bytes()) == essence(bytes.fromhex(recorded["record"]))


def test_the_daemon_adopts_the_release_s_supervisor(release):
    """The test plays the supervisor of job 6, which the sample queue has as started."""
    def expect(action):
        order = receive(connection, lambda kind, fields: kind == ORDER and number(fields.get(1)) == action)
        assert essence(order) == essence(orders[action])

    recorded = read_json(release / "sockets/supervisor.json")
    orders = {number(decode(packet)[0][1].get(1)): packet for packet in packets_from("daemon", recorded["packets"])}
    report, last = packets_from("supervisor", recorded["packets"])[0], bytes.fromhex(recorded["record"])
    daemon = samples.daemon_with_queue(release)
    with samples.listen(daemon.state / "keepers/6", socket.SOCK_SEQPACKET) as listener:
        daemon.start()
        with samples.accept(listener) as connection:
            expect(RUN)
            expect(REPORT)
            connection.send(report)
            wait_until(lambda: jobs()[6]["run_seconds"] >= number(decode(report)[0][1][7]) / 1e9 - 1e-6)
            assert jobs()[6]["state"] == "running"
            for command, action in (("hold", STOP), ("release", RUN), ("cancel", END)):
                regul(command, 6)
                expect(action)
            (daemon.state / "records/6").write_bytes(last)
            listener.close()
    wait_until(lambda: jobs()[6]["state"] == "cancelled")
    [(_, record)] = decode(last)
    expected = {"signal": signal.SIGTERM, "run_seconds": number(record[7]) / 1e9,
                "cpu_seconds": number(record[8]) / 1e9}
    assert samples.changed_values(expected, jobs()[6]) == []
