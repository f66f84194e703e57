"""The check of the layers finds each kind of fault in a small tree."""

import sys

import pytest
from support import ROOT, run

SOUND = {
    "libregul/base/low.h": "void low(void);",
    "libregul/base/other.h": '#include "libregul/base/low.h"',
    "libregul/sys/high.h": '#include "libregul/base/low.h"',
    "daemon/main.c": '#include "libregul/sys/high.h"',
}


def check(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    return run([sys.executable, "-B", ROOT / "tools/layers.py", folder])


def test_a_sound_tree_passes(tmp_path):
    done = check(tmp_path, SOUND)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("files, message", [
    ({"libregul/base/new.c": '#include "libregul/sys/high.h"'}, "which is in a higher layer"),
    ({"libregul/base/new.c": "#  include <libregul/sys/high.h>"}, "which is in a higher layer"),
    ({"libregul/base/new.c": '#include "daemon/service.h"'}, "libregul/ may not use daemon/"),
    ({"libregul/base/low.c": '#include "libregul/base/other.h"'}, "in a circle"),
    ({"libregul/base/part.c": '#include "libregul/base/other.h"\nvoid low(void)\n{\n}'}, "in a circle"),
    ({"libregul/loose.c": ""}, "is in no layer"),
    ({f"lab/file{number}.c": "" for number in range(30)}, "has 30 C files")])
def test_a_fault_is_named(tmp_path, files, message):
    done = check(tmp_path, {**SOUND, **files})
    assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1
