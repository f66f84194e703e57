"""Every command and option is in a man page, and bash completes it."""

import re
import shlex
from pathlib import Path

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import Daemon, home, own_processes, regul
from support import BUILD, REGUL, REGULD, ROOT, run


def commands_in(path):
    return re.findall(r"^COMMAND\((\w+),", path.read_text(), re.M)


SOURCES = [*ROOT.glob("cli/**/*.c"), ROOT / "daemon/main.c"]
COMMANDS = sorted(name for path in SOURCES for name in commands_in(path))
PAGES = {"regul": [REGUL], "reguld": [REGULD], **{f"regul-{name}": [REGUL, name] for name in COMMANDS}}
INTERNAL = {"daemon/main.c": {"--keep", "--private"}, "cli/run/fill.c": {"--private"},
            "cli/mem.c": {"--observe", "--quiet"}}
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))


def parsed_options(path):
    """The options in a source file's getopt_long tables, settings table and string literals."""
    text = path.read_text()
    forms = [r'"--([a-z][a-z0-9-]*)=?"', r'\{"([a-z][a-z0-9-]*)", (?:[012]|\w+_argument), ',
             r'\{"([a-z0-9-]+)",\s+"REGUL_']
    names = {f"--{name}" for form in forms for name in re.findall(form, text)}
    return names - {"--help"} - INTERNAL.get(str(path.relative_to(ROOT)), set())


def complete(*words, prelude=""):
    """Returns the completions. The word FILES among them means that bash would complete file names."""
    script = f"""{prelude}
        compopt() {{ [[ $* != '-o default' ]] || echo FILES; }}
        . {shlex.quote(str(ROOT / 'packaging/completion.bash'))}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${{#COMP_LINE}}
        _regul "$1"
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = run(["bash", "-c", script, "bash", *words], timeout=20)
    assert done.stderr == ""
    return done.stdout.split()


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    folder = tmp_path_factory.mktemp("man")
    done = run([ROOT / "packaging/manual/install", BUILD / "bin", folder])
    assert done.returncode == 0, done.stderr
    pages = {}
    for path in folder.glob("man?/*"):
        done = run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", path])
        assert (done.returncode, done.stderr) == (0, ""), path
        pages[path.stem] = done.stdout
    return pages


def test_every_command_has_a_page_and_is_completed(manual):
    assert "run" in COMMANDS and set(manual) == set(PAGES)
    assert sorted(re.findall(r"^ +regul-(\w+)\(1\)$", manual["regul"], re.M)) == COMMANDS
    assert sorted(complete(REGUL, "")) == ["--help", "--version", *COMMANDS]
    for name, text in manual.items():
        assert text.lstrip().startswith(name.upper()) and re.search(rf"NAME\n +{name} - \w", text)
        assert re.search(rf"SYNOPSIS\n +{name.replace('-', ' ')}\b", text), name


def test_every_option_is_on_its_page_and_is_completed(manual):
    offered = {name: set(complete(*command, "--")) for name, command in PAGES.items()}
    assert "--min-gain" in parsed_options(ROOT / "libregul/config/settings.c")
    for path in [*SOURCES, ROOT / "libregul/config/settings.c"]:
        owners = [f"regul-{name}" for name in commands_in(path)]
        if path.stem == "settings" or path == ROOT / "cli/run/options.c":
            owners = ["regul-run"]
        for option in parsed_options(path):
            assert any(option in offered[name] & options_in(manual[name]) for name in owners or PAGES), \
                f"{path.name} takes {option}, which needs a row in its command's --help"
    for name, options in offered.items():
        assert "--help" in options, name
        assert options - {"--help"} <= options_in(manual[name]), name


@pytest.mark.parametrize("line, expected", [
    ("su", "submit"), ("run --fill", "--fill --fill-end"), ("run --fold ", "auto turns carry"),
    ("run --fold =", "auto turns carry"), ("run --fold = c", "carry"), ("run --fill-end k", "kill"),
    ("run --cores ", ""), ("run --cores 1 --obs", "--observe"), ("run --fold = auto --obs", "--observe"),
    ("run --quiet sha256su", "sha256sum"), ("run -- sha256su", "sha256sum"), ("run -- cat --fi", "FILES"),
    ("calibrate --html ", "FILES"), ("submit --hold sha256su", "sha256sum"), ("log -", "--follow --help -f"),
    ("nonsense --", "")])
def test_completion_of_values(line, expected):
    assert set(complete(REGUL, *line.split(" "))) == set(expected.split())


@pytest.mark.skipif(not BASH_COMPLETION.exists(), reason="bash-completion is not installed")
def test_the_program_gets_its_own_completion():
    prelude = f". {BASH_COMPLETION}; solve() {{ COMPREPLY=(\"after-$3\"); }}; complete -F solve solver"
    assert complete(REGUL, "run", "--cores", "2", "--", "solver", "x", "", prelude=prelude) == ["after-x"]


def test_job_numbers_are_completed_but_no_daemon_is_started_for_that():
    daemon = Daemon().start()
    regul("submit", "--hold", input="true\n" * 2)
    assert complete(REGUL, "cancel", "") == complete(REGUL, "submit", "--after", "") == ["1", "2"]
    daemon.kill()
    assert complete(REGUL, "cancel", "") == [] and not own_processes()
    assert complete(REGULD, "--config", str(home())) == ["FILES"]
