"""Bad clients are refused at the stated limits while the others are served."""

import contextlib
import struct

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (DONE, JOB, LIST, REQUEST, SUBMIT, Daemon, frame, jobs, program, read_frames, refusal,
                     regul, submit)
from support import ROOT, build, run, wait_until


def header(size):
    return struct.pack("=cBHI", b"R", 1, SUBMIT, size)


@pytest.mark.parametrize("request_bytes, said", [
    (b"not a frame at all", "malformed"), (header(3), "malformed"), (header(11) + b"abc", "malformed"),
    (header((64 << 20) + 1), "64 MiB"), (frame(REQUEST, {1: LIST}, version=2), "another version"),
    (frame(999, {}), "malformed"), (frame(REQUEST, {1: 999}), "does not know"),
    (frame(REQUEST, {1: 4, 2: b"abc"}), "malformed"),
    (frame(SUBMIT, {2: b"unended", 5: b"/\0"}), "malformed"),
    (frame(SUBMIT, {2: b"true\0", 5: b"/\0", 7: 1001}), "beyond a limit"),
    (frame(SUBMIT, {2: b"true\0", 5: b"relative\0"}), "no folder"), (frame(SUBMIT, {5: b"/\0"}), "empty")],
    ids=range(12))
def test_a_bad_request_is_told_why(request_bytes, said):
    daemon = Daemon().start()
    assert said in refusal(daemon.ask(request_bytes))
    assert jobs() == {}


def test_fields_of_a_later_release_are_ignored():
    daemon = Daemon().start()
    submit("true")
    assert [kind for kind, _ in daemon.ask(frame(REQUEST, {700: b"news", 1: LIST}))] == [JOB, DONE]


def test_slow_clients_are_dropped():
    daemon = Daemon(request_timeout="2s").start()
    regul("submit", "--hold", input=f"echo {'x' * 1000}\n" * 3000)
    with daemon.connect() as silent, daemon.connect() as stalled, daemon.connect() as unread:
        stalled.sendall(header(100))
        unread.sendall(frame(REQUEST, {1: LIST}))
        regul("wait", submit("true"))
        assert "slower" in refusal(read_frames(silent)) and "slower" in refusal(read_frames(stalled))
        with pytest.raises(BrokenPipeError):
            wait_until(lambda: unread.send(b"x") < 0)


def test_a_users_connections_and_bytes_are_limited():
    daemon = Daemon(request_timeout="100s").start()
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(daemon.connect()) for _ in range(257)]
        assert "too many connections" in refusal(read_frames(connections[256]))
        with pytest.raises(ConnectionError):
            for client in connections[:3]:
                client.sendall(header(60 << 20) + bytes(50 << 20))
        assert "128 MiB" in refusal(read_frames(connections[2]))
        assert jobs() == {}


@pytest.mark.parametrize("packet", [b"nonsense!", frame(1, {1: 0}), frame(2, {1: bytes(9000)}),
                                    frame(1, {1: 1, 4: struct.pack("=d", float("nan"))})], ids=range(4))
def test_a_program_that_sends_a_malformed_packet_is_dropped(packet):
    daemon = Daemon(cores=1).start()
    with program() as honest, daemon.connect("programs.sock") as broken:
        broken.send(packet)
        read_frames(broken)
        honest.claim(2)
        honest.expect(granted=1, waiting=0)


def test_a_flood_of_claims_is_read_at_a_limited_rate():
    daemon = Daemon(cores=4).start()
    with daemon.connect("programs.sock") as flood, program() as honest:
        flood.settimeout(0.1)
        with pytest.raises(TimeoutError):
            for number in range(500000):
                flood.send(frame(1, {1: 1 + number % 2}))
        honest.claim(1)
        honest.expect(waiting=0)


def test_fuzz_the_decoder(tmp_path):
    names = ("ipc/protocol", "ipc/link", "ipc/requests", "ipc/sockets", "ipc/supervision", "ipc/spawn",
             "base/compat", "base/descriptor", "base/message", "base/paths")
    sources = [str(ROOT / f"libregul/{name}.c") for name in names]
    fuzzer = build("daemon/fuzz_frames.c", "clang", "-fsanitize=fuzzer,address,undefined",
                   "-fno-sanitize-recover=all", *sources, openmp=False)
    done = run([fuzzer, "-runs=300000", "-seed=1", "-max_len=256"], cwd=tmp_path)
    assert done.returncode == 0 and "Done 300000 runs" in done.stderr, done.stderr[-3000:]
