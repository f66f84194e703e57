"""Writes regul.conf, and asks the library's parser which settings result."""

import os
from pathlib import Path

from support import ARCHIVE, build, run


def system_folder():
    return Path(os.environ["REGUL_ROOT"]) / "etc/regul"


def user_folder():
    return Path.home() / ".config/regul"


def configure(folder, text, name="regul.conf"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode())
    return folder / name


def query_program():
    return build("tools/config_query.c", "gcc", ARCHIVE, "-linih", openmp=False)


def query(*regions, env=None, program=None):
    done = run([program or query_program(), *regions], env)
    assert done.returncode == 0, done.stderr
    return dict(line.split("=", 1) for line in done.stdout.splitlines())
