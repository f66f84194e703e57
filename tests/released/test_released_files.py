"""The files that a release wrote still open, and the files of this build still have that release's fields."""

import json
import os
import shutil
import struct

import pytest
import samples
from counters import FED_EVENT, needs_perf_events, needs_two_cpus, simulate_calibration, user_model
from daemons import Daemon, home, jobs, leave_nothing, regul, states, submit  # noqa: F401
from memory_support import ON_X86
from samples import changed_values, each_release, lost_fields, on_idle_pair, profile_of, program, read_json
from support import LIBRARY, REGUL, REGULD, SANITIZED, run, wait_until

pytestmark = each_release

# These fields are words for people, which may change.
PROSE = ("title", "meaning", "evidence", "advice", "notes")
# What is now said of the first region of two runs, which the first release got wrong.
CORRECTED = {"traced": {"cause": "not known", "core_seconds": 0.046731364, "basis": "measured", "thread": None},
             "unfinished": {"cause": "contended", "thread": None}}


def json_of(*words):
    return json.loads(regul(*words, "--json").stdout)


def started_on_queue(release):
    daemon = samples.daemon_with_queue(release).start()
    wait_until(lambda: states()[5:7] == ["lost", "failed"])  # these two had started under the release's daemon
    return daemon


def test_the_queue_is_listed_whole(release):
    started_on_queue(release)
    released, current = read_json(release / "jobs.json"), json_of("jobs")
    assert states() == ["done", "failed", "skipped", "timed-out", "cancelled", "lost", "failed", "queued", "waiting",
                        "held"]
    for job in released["jobs"]:
        job["uid"] = os.geteuid()
    del released["jobs"][5]["ended_at"]  # a lost job ends when a daemon finds it so
    assert changed_values(released, current, ["note"]) == []
    assert [regul("log", job).stdout for job in (1, 6)] == ["output\nerrors\n", "started\n"]


def test_the_queue_s_waiting_jobs_run_once_it_is_resumed(release):
    started_on_queue(release)
    assert submit("true") == 11
    regul("drain", "--resume")
    regul("wait", 8, 9, 11)
    assert regul("log", 8).stdout == "8 hello /usr 0027\n"
    assert jobs()[9]["started_at"] >= jobs()[8]["ended_at"] and jobs()[10]["state"] == "held"
    regul("release", 10)
    assert regul("log", "-f", 10).stdout == "h\u00e9ld\n"


def test_the_metrics_keep_their_names_and_labels(release):
    lines = (release / "metrics.prom").read_text().splitlines()
    daemon = started_on_queue(release)
    released = {line.rpartition(" ")[0] for line in lines if not line.startswith("#") and "{uid=" not in line}
    assert "regul_cores" in released and released - set(daemon.metrics()) == set()


def install_model(release):
    """A model is only used on the machine that it names, so the copy names this one."""
    model = {**read_json(release / "model.json"), "machine": samples.fingerprint()}
    user_model().parent.mkdir(parents=True)
    user_model().write_text(json.dumps(model))
    return model


def test_doctor_reads_the_calibration_and_keeps_its_fields(release):
    counter = install_model(release)["counter"]
    Daemon().start()
    current = json.loads(run([REGUL, "doctor", "--json"]).stdout)
    assert current["checks"]["calibration"]["facts"].items() >= {
        "path": str(user_model()), "event": counter["event"], "error": pytest.approx(counter["error"], 1e-4)}.items()
    assert lost_fields(read_json(release / "doctor.json"), current, [".checks.topology.facts.cache_bytes[]"]) == []


@needs_two_cpus
@needs_perf_events
def test_the_calibration_predicts_a_speedup(release):
    def sources(name):
        [region] = profile_of(home() / name, "--estimator", "model", program(), "uneven", **on_idle_pair())["regions"]
        return {point["source"] for point in region["curve"]}

    assert "predicted" not in sources("without")
    install_model(release)
    assert "predicted" in sources("with")


@needs_two_cpus
def test_a_new_calibration_keeps_the_fields(release):
    done = simulate_calibration("--event", FED_EVENT)
    assert done.returncode == 0, done.stderr
    released, current = read_json(release / "model.json"), read_json(user_model())
    assert lost_fields(released, current, [".costs_ns.fork"]) == []  # that cost is left out on a busy machine
    assert (current["format"], current["version"]) == (released["format"], released["version"])


@needs_two_cpus
def test_a_cached_decision_folds_the_first_call(release):
    """A record belongs to a host and a binary, so its contents are moved to the key of this host and this binary."""
    def first_call(name):
        [region] = profile_of(home() / name, program(), 1, **on_idle_pair())["regions"]
        return region

    assert first_call("without")["cores"] == 2
    contents = read_json(release / "cache/contents.json")
    samples.restore(release / "cache", samples.cache_file().parent)
    summaries, key = samples.read_cached(samples.cache_file().read_bytes(), contents["key"]), samples.cache_key()
    with open(samples.cache_file(), "r+b") as cache:
        cache.seek(samples.cache_offset(key))
        cache.write(struct.pack("=Q", samples.fnv(summaries, key)) + summaries)
    region = first_call("with")
    assert [(calls["cores"], calls["calls"]) for calls in region["runs"]] == [(1, 1)]
    assert changed_values(contents["region"], region, ["runs", "object", "offset", "line"]) == []


def install_configuration(release, folder):
    folder.mkdir(parents=True)
    return shutil.copy(release / "config/regul.conf", folder)


@needs_two_cpus
@pytest.mark.parametrize("folder", [".config/regul", "root/etc/regul"], ids=["user", "system"])
def test_the_configuration_governs_a_run(release, folder):
    def regions(name):
        done = regul("run", "--out", home() / f"{name}.run", shutil.copy(program(), home() / name), **on_idle_pair())
        assert done.stderr == ""
        profiles = samples.json_files(home() / f"{name}.run")["parts/*/profile.json"]
        return [(region["cores"], region["way"], region["reason"]) for each in profiles for region in each["regions"]]

    install_configuration(release, home() / folder)
    assert regions("ordinary") == [(1, "turns", "pinned")]
    assert regions("exempt_regions") == [(2, "parallel", "exempt")]
    assert regions("exempt-program") == []


def test_the_configuration_governs_the_daemon(release):
    path = install_configuration(release, home() / "elsewhere")
    regul("--check", "--config", path, program=REGULD)
    daemon = Daemon("--config", path).start()
    kind, machine = samples.decode(samples.ask(daemon, samples.STATUS_REQUEST)[0])[0]
    assert (kind, samples.number(machine[4])) == (samples.MACHINE, 3)
    with daemon.connect("programs.sock") as connection:
        connection.send(bytes.fromhex(read_json(release / "sockets/programs.json")[0]["frame"]))
        [(kind, offer)] = samples.decode(connection.recv(1 << 16))
    assert (kind, offer[3]) == (samples.OFFER, struct.pack("=d", 7))


def test_a_login_that_the_release_enabled_is_regulated_and_can_be_disabled(release):
    login = home() / ".config/regul/login.sh"
    login.parent.mkdir(parents=True)
    for sample, path in (("login.sh", login), ("profile", home() / ".profile")):
        text = (release / "config" / sample).read_text().replace("/tmp/regul-sample/home", str(home()))
        path.write_text(text.replace("/tmp/regul-sample/release/lib/libregul.so", str(LIBRARY)))
    run(["sh", "-c", f". ~/.profile && exec {program()} 3"], {"REGUL_OUT": home() / "run"})
    assert [region["calls"] for region in json_of("report", home() / "run")["regions"]] == [3]
    regul("disable", "--user")
    assert not login.exists()
    assert not (home() / ".profile").exists() or "regul" not in (home() / ".profile").read_text()


def released_report(release, name):
    """What the release printed, had it read its runs from this test's home."""
    text = (release / f"reports/{name}.json").read_text()
    return json.loads(text.replace("/tmp/regul-sample/home/copies", str(home())))


def without_additions(report, released):
    """A later release may add metrics, which have keys, and the delays behind the waits that it finds."""
    keys = {metric["key"] for metric in released["metrics"]}
    return {**report, "metrics": [metric for metric in report["metrics"] if metric["key"] in keys],
            "findings": [finding for finding in report["findings"] if finding["cause"] != "delay"]}


@pytest.mark.parametrize("kind", ["traced", "counted", "memory", "mpi", "unfinished"])
def test_a_recorded_run_gives_the_same_report(release, kind):
    folder = samples.restore(release / "runs" / kind, home() / kind)
    released, current = released_report(release, kind), json_of("report", folder)
    if kind == "mpi":  # the first release dropped the waiting that a rank caused on a path that it never visits
        totals = {metric["key"]: metric["total"] for metric in released["metrics"]}
        caused = next(metric for metric in current["metrics"] if metric["key"] == "caused_wait")
        assert caused["total"] > totals["late_sender"] > totals["caused_wait"]
        caused["total"] = totals["caused_wait"]
    if kind in CORRECTED:  # the first release called these uneven, at 1.0 times the mean work
        assert "1.0 times the mean" in released["findings"][0]["evidence"]
        released["findings"][0].update(CORRECTED[kind])
        released["regions"][0].update({key: value for key, value in CORRECTED[kind].items() if key != "thread"})
    assert changed_values(released, without_additions(current, released), PROSE) == []
    assert len(current["notes"]) == len(released["notes"])
    assert released["findings"][0]["name"] in regul("report", folder).stdout
    regul("report", "--html", home() / "page.html", folder)
    assert released["regions"][0]["name"] in (home() / "page.html").read_text()


def test_two_recorded_runs_give_the_same_comparison(release):
    runs = samples.restore(release / "runs", home())
    current = json_of("diff", runs / "counted", runs / "traced")
    released = released_report(release, "diff")
    released["places"][0]["after"].update({key: CORRECTED["traced"][key] for key in ("cause", "core_seconds")})
    assert changed_values(released, current, PROSE) == []


def may_be_absent(kind):
    """A row leaves out a time that is zero, and the clock's samples of memory use exist on x86-64 only."""
    paths = [".rows[].queued_ns"]
    if kind in ("memory", "mpi"):  # the threads of these programs have even work
        paths.append(".rows[].imbalance_ns")
    if not ON_X86:
        paths += [".regions[].uses[]", ".lines[]"]
    return [f"[]{path}" for path in paths]


NEW_RUNS = [pytest.param("traced", marks=needs_two_cpus), pytest.param("counted", marks=needs_perf_events),
            pytest.param("memory", marks=needs_perf_events)]
if not SANITIZED:  # that build has no MPI wrappers
    NEW_RUNS.append(pytest.param("mpi", marks=pytest.mark.skipif(
        not (LIBRARY.parent / "regul/wrap-libmpich.so.12").exists(), reason="regul was built without MPICH")))


@pytest.mark.parametrize("kind", NEW_RUNS)
def test_a_new_run_keeps_the_fields(release, kind):
    released = samples.json_files(release / "runs" / kind)
    current = samples.json_files(samples.record_run(kind, home() / kind))
    for pattern, files in released.items():
        assert [(each["format"], each["version"]) for each in current[pattern]] == \
            [(each["format"], each["version"]) for each in files]
        assert lost_fields(files, current[pattern], may_be_absent(kind)) == [], pattern


def test_the_list_of_events_keeps_its_fields(release):
    current = json_of("events", "--all", "task-clock")
    assert changed_values(read_json(release / "events.json"), current, ["description", "countable", "problem"]) == []
