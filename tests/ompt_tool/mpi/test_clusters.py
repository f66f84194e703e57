"""Runs across two hosts, and under Slurm. Each cluster lives in namespaces that end with its test."""

import shutil

import pytest
from recording import check_planted_waits, mpi_program, mpirun, profiles, record
from support import CASES, REGUL, build, run
from traces import report_of

pytestmark = pytest.mark.alone
PRIVATE = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
needs_slurm = pytest.mark.skipif(not all(map(shutil.which, ("slurmd", "slurmctld", "srun"))),
                                 reason="Slurm is not installed: run 'make deps DEPS=slurm'")


def cluster(script):
    if not shutil.which("ip"):
        pytest.skip("iproute2 is not installed")
    if run([*PRIVATE, "--time", "ip", "link", "add", "type", "veth"]).returncode:
        pytest.skip("this user or kernel cannot make network and time namespaces")
    return [*PRIVATE, CASES / "cluster" / script]


def check_clocks(folder):
    """Ranks 1 and 2 are 1,000 s ahead."""
    for profile, ahead_ns in zip(profiles(folder), (0, 10 ** 12, 10 ** 12), strict=True):
        assert abs(profile["clock"]["offset_ns"] + ahead_ns) <= profile["clock"]["error_ns"] + 1
    check_planted_waits(folder, 3)


def test_two_hosts_with_different_clocks_give_one_run(tmp_path):
    options = "--host", "one,10.77.0.2:2", "--mca", "plm_rsh_agent", tmp_path / "enter", "--mca", "btl", "self,tcp"
    launcher = [*cluster("two_hosts.sh"), *mpirun("openmpi", 3, *options)]
    found, _ = record(tmp_path / "run", "--trace", mpi_program("planted/mpi.c", "openmpi"), launcher=launcher,
                      cwd=tmp_path)
    assert [profile["host"] for profile in found] == ["one", "two", "two"]
    check_clocks(tmp_path / "run")


def test_mpichs_clocks_are_corrected(tmp_path):
    """On one host, since Debian's MPICH does not end over TCP between the namespaces, even without regul."""
    cluster("two_hosts.sh")
    launcher = mpirun("mpich", 1)
    rank = [REGUL, "run", "--out", tmp_path, "--trace", mpi_program("planted/mpi.c", "mpich")]
    done = run([*launcher, *rank, ":", "-n", 2, "unshare", "--time", "--monotonic", 1000, "--fork", *rank])
    assert done.returncode == 0, done.stderr
    check_clocks(tmp_path)


@needs_slurm
def test_srun_gives_one_run(tmp_path):
    mpirun("openmpi", 2)
    launcher = [*cluster("slurm.sh"), "srun", "--mpi=pmix", "-n", 2]
    env = {"TASK_PLUGIN": "affinity", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
    found, _ = record(tmp_path / "run", "--trace", mpi_program("planted/mpi.c", "openmpi"), launcher=launcher,
                      cwd=tmp_path, env=env)
    assert [(profile["rank"], profile["usable_cores"]) for profile in found] == [(0, 1), (1, 1)]
    check_planted_waits(tmp_path / "run", 2)


@needs_slurm
@pytest.mark.parametrize("plugin", ["affinity", "none"])
def test_a_task_stays_inside_its_allotment(tmp_path, plugin):
    launcher = [*cluster("slurm.sh"), "srun", "-n", 2, "-c", 1]
    found, _ = record(tmp_path / "run", build("planted/openmp.c", "gcc", "-O0"), "oversubscribed", launcher=launcher,
                      cwd=tmp_path, env={"TASK_PLUGIN": plugin})
    assert [(profile["rank"], profile["usable_cores"]) for profile in found] == [(0, 1), (1, 1)]
    assert {entry["cores"] for profile in found for entry in profile["regions"][0]["runs"]} == {1}
    assert not report_of(tmp_path / "run")["partial"]


@needs_slurm
def test_the_tasks_of_srun_lend_each_other_their_cores(tmp_path):
    mpirun("openmpi", 2)
    launcher = [*cluster("slurm.sh"), "srun", "--mpi=pmix", "--cpu-bind=none", "-n", 2]
    env = {"TASK_PLUGIN": "affinity", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
    record(tmp_path / "run", build("mpi/uneven_ranks.c", "openmpi"), 10, launcher=launcher, cwd=tmp_path, env=env)
    assert report_of(tmp_path / "run")["balance"]["borrowed_core_seconds"] > 0
