"""Reads the two lists that name tests: expected_skips.toml and quick.txt.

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


def quick_patterns():
    lines = (line.partition("#")[0].strip() for line in (TESTS / "quick.txt").read_text().splitlines())
    return [line for line in lines if line]


def read_expected_skips(path):
    return tomllib.loads(Path(path).read_text())["skip"]


def is_expected(skips, node_id, reason):
    return any(skip["reason"] in reason and any(matches(pattern, node_id) for pattern in skip["tests"])
               and not shutil.which(skip.get("unless_installed", "")) for skip in skips)
