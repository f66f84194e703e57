"""The symbols, flags, variables and headers of a release still work."""

import re

import samples
from counters import needs_perf_events
from daemons import home, regul
from samples import each_release, program, read_json
from support import REGUL, REGULD, ROOT

pytestmark = each_release

# For each variable that takes only some values: those that a release took, and one that it refused.
SETTINGS = {
    "REGUL_CORES": (["1", "1024"], "0"),
    "REGUL_FOLD": (["auto", "turns", "carry"], "origami"),
    "REGUL_ESTIMATOR": (["auto", "model", "probe"], "guess"),
    "REGUL_MIN_GAIN": (["0", "0.4", "1"], "much"),
    "REGUL_MAX_SLOWDOWN": (["10", "2.5%"], "much"),
    "REGUL_OBSERVE": (["1", "0"], "maybe"),
    "REGUL_SHRINK": (["yes", "no"], "maybe"),
    "REGUL_QUIET": (["true", "false"], "maybe"),
    "REGUL_REMEMBER": (["on", "off"], "maybe"),
}


def test_every_symbol_is_still_exported_with_its_version(release):
    current = samples.exported_symbols()
    for library, released in read_json(release / "symbols.json").items():
        assert current[library]["soname"] == released["soname"]
        assert set(released["symbols"]) - set(current[library]["symbols"]) == set(), library


def test_every_flag_is_still_documented_and_accepted(release):
    for command, released in read_json(release / "commands.json").items():
        documented = {(flag, bool(value)) for flag, value in samples.documented_flags(command).items()}
        assert {(flag, bool(value)) for flag, value in released["flags"].items()} - documented == set(), command
        assert samples.accepts(command, *" ".join(released["uses"]).split()), \
            (command, [use for use in released["uses"] if not samples.accepts(command, *use.split())])
        assert samples.accepts(command, "-h"), command
        assert not samples.accepts(command, "--no-such-flag"), f"{command} would pass this test with any flags"


def test_both_programs_print_their_version(release):
    for name, path in (("regul", REGUL), ("reguld", REGULD)):
        assert re.fullmatch(rf"{name} \d+\.\d+\S*\n", regul("--version", program=path).stdout)


def test_every_variable_is_still_named(release):
    assert set(read_json(release / "variables.json")) - set(samples.variable_names()) == set()


def test_the_variables_of_settings_take_the_same_values(release):
    assert set(SETTINGS) <= set(read_json(release / "variables.json"))
    for name, (good, bad) in SETTINGS.items():
        for value in good:
            regul("run", "true", env={name: value})
        assert name in regul("run", "true", env={name: bad}, status=125).stderr
    assert "REGUL_DAEMON" in regul("jobs", env={"REGUL_DAEMON": "other"}, status=125).stderr


@needs_perf_events
def test_the_variables_of_recording_have_their_effects(release):
    (home() / "filter").write_text("exclude uneven\n")
    variables = {"REGUL_OUT": home() / "run", "REGUL_TRACE": 1, "REGUL_FILTER": home() / "filter",
                 "REGUL_COUNTERS": "kernel:page-faults"}
    assert set(variables) <= set(read_json(release / "variables.json"))
    regul("run", program("regions.c", "gcc", "-finstrument-functions"), "uneven", env=variables)
    [profile] = samples.json_files(home() / "run")["parts/*/profile.json"]
    functions = {path["name"] for path in profile["paths"] if path["kind"] == "function"}
    assert (profile["traced"], profile["counters"]) == (True, ["kernel:page-faults"])
    assert "main" in functions and "uneven" not in functions


def test_a_program_built_with_the_release_s_headers_runs(release):
    done = regul("run", "--out", home() / "run", samples.api_user(release))
    assert done.stdout.splitlines() == read_json(release / "api.json")[""]
    [profile] = samples.json_files(home() / "run")["parts/*/profile.json"]
    assert ("phase", "count") in [(path["kind"], path["name"]) for path in profile["paths"]]


@needs_perf_events
def test_a_program_built_with_the_release_s_headers_samples_its_memory(release):
    output = regul("sample", program=samples.api_user(release)).stdout
    assert output.splitlines() == read_json(release / "api.json")["sample"]


def test_the_headers_keep_their_constants_and_layouts(release):
    output = regul("layout", program=samples.link_api_user(ROOT / "libregul/include")).stdout
    assert output.splitlines() == read_json(release / "api.json")["layout"]
