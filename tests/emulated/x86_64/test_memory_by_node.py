"""'regul mem' on two NUMA nodes."""

import json

from support import REGUL, build, run


def test_pages_and_accesses_are_charged_to_their_nodes(tmp_path):
    bound = {"OMP_PLACES": "{2},{20}", "OMP_PROC_BIND": "close"}
    done = run([REGUL, "mem", "--out", tmp_path / "run", "--", build("emulated/two_nodes.c")], bound)
    assert (done.returncode, done.stdout) == (0, "ok\n"), done.stderr
    found = json.loads((tmp_path / "run/memory/0.json").read_text())
    names = [structure["name"] for structure in found["structures"]]

    def first_touches(name):
        """The pages at an array's ends may belong to its neighbours too."""
        structure = found["structures"][names.index(name)]
        return {(touch["thread"], touch["node"]) for touch in structure["first_touches"]
                if touch["bytes"] > structure["touched_bytes"] / 3}

    def remote_part(name):
        use, = (use for region in found["regions"] for use in region["uses"]
                if region["parallel"] and names[use["structure"]] == name)
        assert use["local"] + use["remote"] > 0, found
        return use["remote"] / (use["local"] + use["remote"])

    assert found["nodes"] == 2 and "remote" in done.stderr, done.stderr
    assert first_touches("split") == {(0, 0), (1, 1)} and first_touches("central") == {(0, 0)}, found
    assert remote_part("split") < 0.3 and remote_part("central") > 0.7, found
