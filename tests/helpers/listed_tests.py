"""Reads the lists that name tests: expected_skips.toml, quick.txt, and those of the emulated machines.

A pattern is FILE or FILE::FUNCTION or FILE::FUNCTION[PARAMETERS]. FILE has no folder, so a test may move, and a star
stands for any text.
"""

import os
import re
import shutil
import tomllib
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent


def as_regex(pattern):
    return re.escape(pattern).replace(r"\*", ".*")


def matches(pattern, node_id):
    path, separator, test = node_id.partition("::")
    name = os.path.basename(path) + separator + test
    return bool(re.match(as_regex(pattern) + r"($|::|\[|@)", name))  # xdist appends "@GROUP"


def names_a_test(pattern):
    """Whether the pattern's file exists and defines its function or class. Parameters are not checked."""
    file, _, test = pattern.partition("[")[0].partition("::")
    return any(re.search(rf"^(def|class) {as_regex(test or '*')}\b", path.read_text(), re.M)
               for path in TESTS.rglob(file))


def read_patterns(path):
    lines = (line.partition("#")[0].strip() for line in Path(path).read_text().splitlines())
    return [line for line in lines if line]


def quick_patterns():
    return read_patterns(TESTS / "quick.txt")


def is_listed(patterns, node_id):
    """A pattern that begins with '!' takes out what the others name."""
    found = [pattern for pattern in patterns if matches(pattern.removeprefix("!"), node_id)]
    return bool(found) and not any(pattern.startswith("!") for pattern in found)


def has_listed_tests(patterns, file):
    return any(matches(pattern.partition("::")[0], file.name) for pattern in patterns)


def read_expected_skips(path):
    return tomllib.loads(Path(path).read_text())["skip"]


def is_expected(skips, node_id, reason):
    return any(skip["reason"] in reason and any(matches(pattern, node_id) for pattern in skip["tests"])
               and not shutil.which(skip.get("unless_installed", "")) for skip in skips)
