"""Runs the host's compilers for an emulated machine, which asks for them through guest/compiler."""

import platform
import subprocess

NAMES = ["gcc", "g++", "gfortran", "clang", "clang++", "mpicc.mpich"]


def command_for(name, machine, root):
    if machine.name == platform.machine():
        return [name]
    target = f"{machine.name}-linux-gnu"
    if name.startswith("clang"):
        return [name, f"--target={target}", f"--sysroot={root}", "-Wno-unused-command-line-argument"]
    return [f"{target}-{name}", f"--sysroot={root}"]


def compile_for(request, machine, root):
    """Returns the status, the output and the errors."""
    folder, name, *arguments = request.read_text().split("\0")[:-1]
    assert name in NAMES
    try:
        done = subprocess.run([*command_for(name, machine, root), *arguments], cwd=folder, timeout=100,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except (OSError, subprocess.TimeoutExpired) as error:
        return 127, "", f"the host cannot run {name} for the emulated machine: {error}\n"
    return done.returncode, done.stdout, done.stderr


def serve(exchange, machine, root):
    """Answers the requests that are waiting."""
    for request in exchange.glob("compile-*.request"):
        status, output, errors = compile_for(request, machine, root)
        request.with_suffix(".output").write_text(output)
        request.with_suffix(".errors").write_text(errors)
        request.write_text(str(status))
        request.rename(request.with_suffix(".status"))
