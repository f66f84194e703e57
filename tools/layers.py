"""Checks the includes of the sources against the layers. 'make lint' runs it.

    python3 tools/layers.py [ROOT]

It reports an include that goes up a layer, a circle of includes between modules, and a folder with too many files.
A module is a header, the source of the same name, and any other source in the folder that defines its functions.
"""

import graphlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

# The other top-level folders that each may include.
USES: dict[str, list[str]] = {
    "libregul": [],
    "ompt_tool": ["libregul"],
    "daemon": ["libregul"],
    "report": ["libregul"],
    "calib": ["libregul", "report"],
    "lab": ["libregul", "calib"],
    "memory": ["libregul", "report"],
    "cli": ["libregul", "report", "calib", "lab", "memory"],
}
# The subfolders, lowest first. Each may include those before it. "." is the folder itself.
LAYERS: dict[str, list[str]] = {
    "libregul": ["include", "base", "policy", "sys", "config", "counters", "store", "ipc", "mem"],
    "ompt_tool": ["arch", "loader", "process", "fold", "control", "record", "interpose", "mpi"],
    "daemon": ["queue", "supervisor", "sched", "."],
    "report": ["run", "trace", "analysis", "output", "page"],
    "calib": [".", "helper"],
    "lab": ["."],
    "memory": [".", "preload"],
    "cli": ["shared", "queue", "run", "switch", "doctor", "top", "."],
}
MOST_SOURCES_IN_A_FOLDER = 22

Includes = dict[Path, list[Path]]


def read_includes(root: Path) -> Includes:
    """Maps each file to the project's headers that it includes. All paths are relative to the root."""
    includes = {}
    for path in sorted(path for folder in USES for path in (root / folder).rglob("*.[chS]")):
        found = re.findall(r'^\s*#\s*include\s*(["<])(.*?)[">]', path.read_text(), re.M)
        names = [name for quote, name in found if quote == '"' or name.split("/")[0] in USES]
        file = path.relative_to(root)
        includes[file] = [Path(name) if "/" in name else file.with_name(name) for name in names]
    return includes


def layer_of(file: Path) -> int | None:
    subfolder, layers = "/".join(file.parts[1:-1]) or ".", LAYERS.get(file.parts[0], [])
    return layers.index(subfolder) if subfolder in layers else None


def layer_errors(includes: Includes) -> Iterator[str]:
    for file, headers in includes.items():
        layer = layer_of(file)
        if layer is None:
            yield f"{file} is in no layer. Move it, or add its folder to tools/layers.py."
            continue
        for header in headers:
            if header.parts[0] != file.parts[0]:
                if header.parts[0] not in USES[file.parts[0]]:
                    yield f"{file} includes {header}, but {file.parts[0]}/ may not use {header.parts[0]}/."
            elif (layer_of(header) or 0) > layer:
                yield f"{file} includes {header}, which is in a higher layer."


def module_of(file: Path, includes: Includes, root: Path) -> Path:
    if file.with_suffix(".h") not in includes:
        defined = set(re.findall(r"^(?!static)\w[^;=(\n]*\b(\w+)\(", (root / file).read_text(), re.M))
        for header in includes:
            if header.parent == file.parent and header.suffix == ".h":
                if defined & set(re.findall(r"^\w[^;=(\n]*\b(\w+)\(", (root / header).read_text(), re.M)):
                    return header.with_suffix("")
    return file.with_suffix("")


def circle_errors(includes: Includes, root: Path) -> Iterator[str]:
    uses: dict[Path, set[Path]] = {}
    for file, headers in includes.items():
        module = module_of(file, includes, root)
        uses.setdefault(module, set()).update({header.with_suffix("") for header in headers} - {module})
    while True:
        try:
            graphlib.TopologicalSorter({module: sorted(used) for module, used in uses.items()}).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield "These modules include each other in a circle: " + " -> ".join(map(str, circle))
            uses[circle[0]].remove(circle[1])


def size_errors(includes: Includes) -> Iterator[str]:
    for folder, count in Counter(file.parent for file in includes if file.suffix == ".c").items():
        if count > MOST_SOURCES_IN_A_FOLDER:
            yield f"{folder}/ has {count} C files. Split it, so that it has about twenty at most."


def main(folder: str = str(Path(__file__).resolve().parent.parent)) -> int:
    root = Path(folder)
    includes = read_includes(root)
    errors = [*layer_errors(includes), *circle_errors(includes, root), *size_errors(includes)]
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
