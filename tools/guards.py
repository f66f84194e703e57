"""Takes each guard out of a copy of the library, and checks that its test then fails.

    python3 tools/guards.py [PATTERN]    the guards whose names match, or all
    python3 tools/guards.py --match      only checks that the table agrees with the source and the tests

The source marks each guard as GUARD(name, expression), and guards.toml names its test. So files, functions and
variables can be renamed and moved freely.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COPIED = ["Makefile", "mk", "packaging", "fallback", "tools", "libregul", "ompt_tool"]
LIBRARY = "build/lib/libregul.so"
PYTEST = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:xdist"]
HANG_SECONDS = 5
TESTS_PASSED, TESTS_FAILED = 0, 1
MARK = re.compile(r"(?<!define )\bGUARD\((\w+),")


@dataclass
class Guard:
    name: str
    file: Path  # relative to the root
    test: str  # as pytest names it
    without: str

    def remove_from(self, source: str) -> str:
        mark = next(mark for mark in MARK.finditer(source) if mark[1] == self.name)
        end, depth = mark.end(), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(source[end], 0)
            end += 1
        replacement = self.without.replace("{}", source[mark.end():end - 1])
        return f"{source[:mark.start()]}({replacement}){source[end:]}"


def find_marks() -> dict[str, list[Path]]:
    marks = defaultdict(list)
    for path in (path for name in COPIED for path in (ROOT / name).rglob("*.[ch]")):
        for name in MARK.findall(path.read_text()):
            marks[name].append(path.relative_to(ROOT))
    return marks


def find_tests() -> dict[str, list[str]]:
    """Maps the name of each test of the library to its ids in pytest."""
    listing = subprocess.run([*PYTEST, "--collect-only", "tests/ompt_tool"], cwd=ROOT, capture_output=True, text=True)
    tests = defaultdict(list)
    for line in listing.stdout.splitlines():
        tests[line.partition("::")[2]].append(line)
    return tests


def read_guards() -> list[Guard]:
    table = tomllib.loads(Path(__file__).with_name("guards.toml").read_text())
    marks, tests = find_marks(), find_tests()
    errors = [f"{name} is marked in {files[0]}, but guards.toml lacks it" for name, files in marks.items()
              if name not in table]
    guards = []
    for name, fields in table.items():
        ids = tests[fields["test"]]
        if len(marks[name]) != 1:
            errors.append(f"{name} is marked {len(marks[name])} times in the source, and must be once")
        elif len(ids) != 1:
            errors.append(f"{name} names {fields['test']}, but {len(ids)} tests have that name")
        else:
            guards.append(Guard(name, marks[name][0], ids[0], fields.get("without", "(void)0")))
    if errors:
        sys.exit("\n".join([*errors, "Bring tools/guards.toml up to date, and run 'make guards'."]))
    return guards


def make_library(copy: Path) -> None:
    subprocess.run(["make", "-s", "BUILD=build", "CFLAGS=-O2 -w", LIBRARY], cwd=copy, check=True)


def run_tests(copy: Path, tests: list[str], hang_seconds: int) -> subprocess.CompletedProcess[str]:
    env = {"TEST_BUILD": str(copy / "build"), "TEST_CASES": str(ROOT / "build/tests/cases"),
           "TEST_TIMEOUT": str(hang_seconds)}
    return subprocess.run([*PYTEST, "-x", "--tb=line", *tests], cwd=ROOT,
                          env={**os.environ, **env}, capture_output=True, text=True)


def fails_without(guard: Guard, copy: Path) -> bool:
    path = copy / guard.file
    source = path.read_text()
    path.write_text(guard.remove_from(source))
    make_library(copy)
    failed = run_tests(copy, [guard.test], HANG_SECONDS).returncode == TESTS_FAILED
    path.write_text(source)
    return failed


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
    untested = 0
    for guard in guards:
        failed = fails_without(guard, copy)
        untested += not failed
        print(f"{guard.name}: {'its test fails' if failed else 'ITS TEST STILL PASSES'}", flush=True)
    print(f"{len(guards) - untested} of {len(guards)} guards are held by their tests")
    return 1 if untested else 0


def main(argument: str = "") -> int:
    guards = read_guards()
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
