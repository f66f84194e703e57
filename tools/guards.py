"""Takes each guard out of a copy of the library, and checks that its test then fails.

    python3 tools/guards.py [PATTERN]    the guards whose names match, or all
    python3 tools/guards.py --match      only checks that every guard still matches the source

The guards are in guards.toml. One whose text is not in its file exactly once is an error.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COPIED = ["Makefile", "mk", "libregul", "ompt_tool"]
LIBRARY = "build/lib/libregul.so"
HANG_SECONDS = 5
TESTS_PASSED, TESTS_FAILED = 0, 1


@dataclass
class Guard:
    name: str
    file: str
    text: str
    test: str
    without: str = ""  # what takes the text's place
    tries: int = 1  # for a fault that depends on timing

    def pattern(self) -> re.Pattern[str]:
        """Matches the text however it is broken into lines."""
        return re.compile(r"\s+".join(map(re.escape, self.text.split())))

    def mismatch(self) -> str:
        path = ROOT / self.file
        found = len(self.pattern().findall(path.read_text())) if path.exists() else 0
        return "" if found == 1 else f"{self.name}: {self.file} has {found} places with: {self.text}"


def read_guards() -> list[Guard]:
    table = tomllib.loads(Path(__file__).with_name("guards.toml").read_text())
    if table.pop("version") != 1:
        sys.exit("guards.toml has a version that this script does not know")
    return [Guard(name, **fields) for name, fields in table.items()]


def make_library(copy: Path) -> None:
    subprocess.run(["make", "-s", "BUILD=build", "CFLAGS=-O2 -w", LIBRARY], cwd=copy, check=True)


def run_tests(copy: Path, tests: list[str], hang_seconds: int) -> subprocess.CompletedProcess[str]:
    env = {"TEST_BUILD": str(copy / "build"), "TEST_CASES": str(ROOT / "build/tests/cases"),
           "TEST_TIMEOUT": str(hang_seconds)}
    return subprocess.run([sys.executable, "-B", "-m", "pytest", "-qx", "--tb=line", "-p", "no:xdist",
                           *(f"tests/{test}" for test in tests)],
                          cwd=ROOT, env={**os.environ, **env}, capture_output=True, text=True)


def is_missed(guard: Guard, copy: Path) -> bool:
    path = copy / guard.file
    source = path.read_text()
    path.write_text(guard.pattern().sub(lambda _: guard.without, source))
    make_library(copy)
    missed = any(run_tests(copy, [guard.test], HANG_SECONDS).returncode == TESTS_FAILED
                 for _ in range(guard.tries))
    path.write_text(source)
    return missed


def check(guards: list[Guard], copy: Path) -> int:
    for name in COPIED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name)
        else:
            shutil.copy(ROOT / name, copy / name)
    make_library(copy)
    shutil.copytree(ROOT / "build/bin", copy / "build/bin")  # regul finds the library from its own path
    whole = run_tests(copy, sorted({guard.test for guard in guards}), HANG_SECONDS)
    if whole.returncode != TESTS_PASSED or " 0 skipped" not in whole.stdout:
        sys.exit(f"{whole.stdout}{whole.stderr}These tests must pass with every guard in place.")
    idle = 0
    for guard in guards:
        missed = is_missed(guard, copy)
        idle += not missed
        print(f"{guard.name}: {'its test fails' if missed else 'ITS TEST STILL PASSES'}", flush=True)
    print(f"{len(guards) - idle} of {len(guards)} guards are held by their tests")
    return 1 if idle else 0


def main(argument: str = "") -> int:
    guards = read_guards()
    mismatches = [text for guard in guards if (text := guard.mismatch())]
    if mismatches:
        sys.exit("\n".join([*mismatches, "Bring tools/guards.toml up to date, and run 'make guards'."]))
    if argument == "--match":
        return 0
    try:
        chosen = [guard for guard in guards if re.search(argument, guard.name)]
    except re.error as error:
        sys.exit(f"{argument!r} is no regular expression: {error}")
    if not chosen:
        sys.exit(f"no guard's name matches {argument!r}")
    with tempfile.TemporaryDirectory(prefix="regul-guards-") as copy:
        return check(chosen, Path(copy))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
