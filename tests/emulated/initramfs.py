"""Writes the archive that an emulated machine starts from: guest/init, the modules that it needs, and its files."""

import lzma
import re
import shlex
import stat
from pathlib import Path, PurePosixPath

import compilers

GUEST = Path(__file__).resolve().parent / "guest"
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]
FILE, PROGRAM = stat.S_IFREG | 0o644, stat.S_IFREG | 0o755

# What the packages' scripts would have written, and an account that is not root's.
SYSTEM_FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\ntester:x:1000:1000::/home/tester:/bin/sh\n"
                  "nobody:x:65534:65534::/:/bin/sh\n",
    "etc/group": "root:x:0:\ntester:x:1000:\nnogroup:x:65534:\n",
    "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "etc/pam.d/other": "",
    "etc/pam.d/systemd-user": "account required pam_permit.so\nsession required pam_systemd.so\n",
}


def modules_in_order(kernel):
    """Maps each module's name to its contents, with those that it depends on first. Built-in modules have no file."""
    files = {path.name.partition(".")[0].replace("-", "_"): path for path in kernel.rglob("*.ko*")}
    found = {}

    def add(name):
        if name in files and name not in found:
            data = files[name].read_bytes()
            data = lzma.decompress(data) if files[name].suffix == ".xz" else data
            for needed in re.search(rb"\0depends=([^\0]*)", data)[1].decode().split(","):
                add(needed.replace("-", "_"))
            found[name] = data

    for name in MODULES:
        add(name)
    return found


def cpio(entries):
    """Encodes {path: (mode, bytes)} in the format that the kernel reads, with the folders that the paths need."""
    folders = {str(parent): (stat.S_IFDIR | 0o755, b"") for path in entries for parent in PurePosixPath(path).parents}
    archive = bytearray()
    for path, (mode, data) in [*sorted(folders.items()), *entries.items(), ("TRAILER!!!", (0, b""))]:
        fields = [0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path) + 1, 0]
        for part in (f"070701{''.join(f'{field:08x}' for field in fields)}{path}\0".encode(), data):
            archive += part
            archive += bytes(-len(archive) % 4)
    return archive


def write(path, folder, settings):
    """The settings are variables for guest/init and for the tests."""
    assignments = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in settings.items()).encode()
    files = {
        **{name: (FILE, text.encode()) for name, text in SYSTEM_FILES.items()},
        "etc/test-settings": (FILE, assignments),
        "etc/systemd/system/tests.service": (FILE, (GUEST / "tests.service").read_bytes()),
        "usr/local/bin/run-tests": (PROGRAM, (GUEST / "run-tests").read_bytes()),
        **{f"usr/local/bin/{name}": (PROGRAM, (GUEST / "compiler").read_bytes()) for name in compilers.NAMES},
    }
    modules = modules_in_order(folder / "kernel").values()
    path.write_bytes(cpio({
        "init": (PROGRAM, (GUEST / "init").read_bytes()),
        "bin/busybox": (PROGRAM, (folder / "root/bin/busybox").read_bytes()),
        "settings": (FILE, assignments),
        **{f"modules/{index:02}.ko": (FILE, data) for index, data in enumerate(modules)},
        **{f"files/{name}": entry for name, entry in files.items()},
    }))
