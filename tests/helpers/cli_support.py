"""Helpers for the tests of the command line."""

import shutil

from support import LIBRARY, REGUL

PROFILE = ('for file in "$REGUL_ROOT"/etc/profile.d/*.sh ~/.profile; do [ -r "$file" ] && . "$file"; done; '
           'exec "$@"')


def in_login(*command):
    """Wraps a command so that it starts as after a login."""
    return ["sh", "-uc", PROFILE, "sh", *command]


def assert_one_line(done, status, *words):
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith("regul: ") and done.stderr.count("\n") == 1
    assert all(word in done.stderr for word in words), done.stderr


def install(prefix):
    for source, folder in ((REGUL, "bin"), (LIBRARY, "lib")):
        (prefix / folder).mkdir(parents=True)
        shutil.copy(source, prefix / folder)
    return prefix / "bin/regul"
