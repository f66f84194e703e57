"""The emulated machines. Each has a folder of the same name, with its packages, its list of tests and its own tests."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    name: str  # as 'uname -m' prints it
    hardware: str  # QEMU's options
    console: str
    init: str


TWO_NODES = " ".join(f"-object memory-backend-ram,id=node{node},size=1G "
                     f"-numa node,nodeid={node},cpus={16 * node}-{16 * node + 15},memdev=node{node}" for node in (0, 1))

MACHINES = {machine.name: machine for machine in [
    Machine("aarch64", "-machine virt,gic-version=3 -cpu neoverse-n1,pmu=on -smp 2 -m 2G",
            console="ttyAMA0", init="/usr/local/bin/run-tests"),
    Machine("x86_64", f"-machine q35 -cpu Nehalem,+rdtscp -smp 32,sockets=2,cores=8,threads=2 -m 2G {TWO_NODES}",
            console="ttyS0", init="/lib/systemd/systemd"),
]}
