"""The table of guards keeps up with the source. 'make guards' takes each out, which is too slow for here."""

import sys

from support import ROOT, run


def test_every_guard_matches_the_source():
    done = run([sys.executable, "-B", ROOT / "tools/guards.py", "--match"])
    assert done.returncode == 0, done.stderr
