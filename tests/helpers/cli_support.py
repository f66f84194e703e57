"""Helpers for the tests of the command line."""

import shutil

from support import LIBRARY, REGUL

PROFILE = ('for file in "$REGUL_ROOT"/etc/profile.d/*.sh ~/.profile; do [ -r "$file" ] && . "$file"; done; '
           'exec "$@"')


def in_login(*command):
    """Wraps a command so that it starts after the profile scripts have run, as in a login shell."""
    return ["sh", "-uc", PROFILE, "sh", *command]


def assert_one_line(done, status, *words):
    """Checks that a command failed with that status and one line of error that holds all the words."""
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith("regul: ") and done.stderr.count("\n") == 1
    assert all(word in done.stderr for word in words), done.stderr


def install(prefix):
    """Copies regul and its library below a prefix, and returns the copy of regul."""
    for source, folder in ((REGUL, "bin"), (LIBRARY, "lib")):
        (prefix / folder).mkdir(parents=True)
        shutil.copy(source, prefix / folder)
    return prefix / "bin/regul"
