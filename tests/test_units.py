"""Runs each cmocka program in tests/unit."""

import pytest
from support import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("test_*.c")))
def test_unit(name):
    done = run([BUILD / "tests/unit" / name], cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
