"""Large programs as people install them, which bring their own runtimes, thread pools and pinning."""

import functools
import os
import shutil
from pathlib import Path

from bench.real_programs import Program
from bench.rows import Skipped
from bench.runner import ROOT, Command, Runner

TOPOLOGY = """\
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
"""

DYNAMICS = """\
integrator = md
dt = 0.002
nsteps = 800
coulombtype = PME
rcoulomb = 0.9
rvdw = 0.9
tcoupl = v-rescale
tc-grps = System
tau-t = 0.1
ref-t = 300
ld-seed = 1
gen-vel = yes
gen-temp = 300
gen-seed = 1
"""


def water_box(runner: Runner, edge_nm: str) -> Path:
    """Returns the input of a GROMACS run."""
    if not shutil.which("gmx"):
        raise Skipped("gmx is not installed. Run 'make deps bench'")
    topology, dynamics, box, start = (runner.folder / f"water-{edge_nm}.{kind}"
                                      for kind in ("top", "mdp", "gro", "tpr"))
    topology.write_text(TOPOLOGY)
    dynamics.write_text(DYNAMICS)
    runner.call(["gmx", "solvate", "-cs", "spc216.gro", "-box", edge_nm, "-p", topology, "-o", box])
    runner.call(["gmx", "grompp", "-f", dynamics, "-c", box, "-p", topology, "-o", start])
    return start


def gromacs(runner: Runner) -> Command:
    start = water_box(runner, "2.5")
    # One rank leaves all the parallelism to OpenMP. Without -reprod, timings choose how the FFT rounds.
    return ["sh", "-c", 'gmx -quiet mdrun -ntmpi 1 -reprod -s "$0" && sha256sum confout.gro', start]


def python_script(environment: str, script: str, runner: Runner) -> Command:
    """Runs a script in one of the environments that packaging/install-field makes."""
    folder = Path(os.environ.get("BENCH_FIELD") or runner.build / "field", environment)
    if not (folder / "installed").exists():
        raise Skipped(f"there is no complete environment at {folder}. Run 'make deps bench' with micromamba on PATH")
    return [folder / "bin/python", "-I", ROOT / "bench/programs" / script]


FIELD_PROGRAMS = {
    "GROMACS": Program(gromacs),
    "LightGBM": Program(functools.partial(python_script, "openblas", "boost_lightgbm.py")),
    "scikit-learn": Program(functools.partial(python_script, "openblas", "boost_sklearn.py")),
    "PyTorch": Program(functools.partial(python_script, "mkl", "train_net.py")),
    "eigh": Program(functools.partial(python_script, "mkl", "eigh.py")),
}
