"""MPI ranks that share 32 CPUs on two nodes."""

import json
import math

import pytest
from support import REGUL, build, run
from two_nodes import cores_of, nodes_of


def launch(ranks, *words):
    done = run(["mpirun.mpich", "-n", ranks, REGUL, "run", *words], {"UCX_TLS": "self,sm"})
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("ranks", [2, 8])
def test_a_rank_has_whole_cores_on_one_node_and_borrows_the_rest(tmp_path, ranks):
    done = launch(ranks, build("mpi/long_region.c", "mpich"), tmp_path / "stage")
    own, all_cpus, again = ([cpu for cpu in range(32) if int(mask, 16) >> cpu & 1] for mask in done.stdout.split())
    assert own == again and len(all_cpus) == 32
    assert (len(own), len(cores_of(own)), len(nodes_of(own))) == (32 // ranks, 16 // ranks, 1)


def test_uneven_ranks_borrow_from_each_other():
    done = launch(4, "--json", build("mpi/uneven_ranks.c", "mpich"), 2, "moving")
    summary = json.loads(done.stderr.splitlines()[-1])
    [region] = summary["regions"]
    heavy, light = (math.sin(n / 2000) * math.sin((n - 1) / 2000) / math.sin(1 / 2000) for n in (400000, 100000))
    assert float(done.stdout) == pytest.approx(2 * 10 * (heavy + 3 * light), rel=1e-9)
    assert (region["team"], region["full_cores"], region["calls"]) == (32, 8, 80)
    assert summary["balance"]["ranks"] == 4 and summary["balance"]["borrowed_core_seconds"] > 0
