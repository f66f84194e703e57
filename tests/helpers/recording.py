"""Records runs with 'regul run --out', and reads their profiles and traces."""

import json
import re
import shutil

import pytest

from support import BUILD, REGUL, build, run
from traces import MPI_WAITS, figures, report_of

FLAVOURS = ("openmpi", "mpich")


class Profile(dict):
    def name(self, index):
        """A call path's name, such as "/main/solve/barrier"."""
        path = self["paths"][index]
        return "" if path["parent"] is None else f"{self.name(path['parent'])}/{path['name']}"

    def values(self, name, field, thread=None):
        """The field of each row whose path has that name. A star stands for any text."""
        pattern = re.escape(name).replace(r"\*", ".*")
        return [row.get(field, 0) for row in self["rows"]
                if re.fullmatch(pattern, self.name(row["path"])) and thread in (None, row["thread"])]

    def total(self, name, field, thread=None):
        return sum(self.values(name, field, thread)) / (1e9 if field.endswith("_ns") else 1)


def profiles(folder):
    found = [Profile(json.loads(path.read_text())) for path in folder.glob("parts/*/profile.json")]
    return sorted(found, key=lambda profile: (profile["rank"], profile["began_ns"]))


def record(folder, *words, launcher=(), status=0, **options):
    """Runs 'regul run --out FOLDER WORDS', and returns the profiles and what it printed."""
    done = run([*launcher, REGUL, "run", "--out", folder, *words], **options)
    assert done.returncode == status, done.stderr
    return profiles(folder), done


def events(folder):
    """Checks a trace with otf2-print, and returns the name, location, time and details of each event."""
    done = run(["otf2-print", "--warnings-as-errors", "--show-all", folder / "traces.otf2"])
    assert (done.returncode, done.stderr) == (0, "") and "INVALID" not in done.stdout
    lines = re.findall(r"^(\w+) +(\d+) +(\d{15,}) *(.*)", done.stdout.split("=== Events")[1], re.M)
    found = [(name, int(location), int(time), rest) for name, location, time, rest in lines]
    stacks = {}
    for name, location, _, rest in found:
        if name == "ENTER":
            stacks.setdefault(location, []).append(rest)
        elif name == "LEAVE":
            assert stacks[location].pop() == rest
    assert stacks and not any(stacks.values())
    return found


def mpirun(flavour, ranks, *options):
    """The command prefix that starts that many ranks on this machine, even as root or on too few cores."""
    if not shutil.which(f"mpirun.{flavour}") or not (BUILD / f"obj/wrapped-by-mpicc.{flavour}").exists():
        pytest.skip(f"{flavour} is not installed")
    if flavour == "mpich":
        return ["env", "UCX_TLS=self,sm", "mpirun.mpich", "-n", ranks, *options]
    return ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1",
            "--mca", "mpi_yield_when_idle", "1", "-n", ranks,
            *(options if "btl" in options else ["--mca", "btl", "self,vader", *options])]


def mpi_program(name, flavour, *flags):
    """Without optimisation each function stays on the stack."""
    return build(name, flavour, "-O0", *flags)


def waits_of(folder):
    """The run's MPI waits in milliseconds, without those under a tenth of the programs' delay of 300 ms."""
    report = report_of(folder)
    assert report["notes"] == []
    return {key: ms for key, ms in figures(report, *MPI_WAITS).items() if ms > 30 and "line_up" not in key[1]}


def check_planted_waits(folder, ranks):
    """Checks that the run has exactly the waits that cases/planted/mpi.c causes."""
    calls = dict(zip(MPI_WAITS, ["Recv", "Wait", "Barrier", "Allreduce", "Reduce", "Bcast"]))
    expected = {(wait, f"main/{wait}/MPI_{call}", rank): 300 for wait, call in calls.items()
                for rank in range(ranks - 1 if call in ("Barrier", "Allreduce", "Bcast") else 1)}
    assert waits_of(folder) == pytest.approx(expected, rel=0.1)
    assert events(folder)
