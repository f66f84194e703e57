"""Debian's OpenMP programs, each with a seeded input. Each function makes the input and returns a command
that writes its result to standard output."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.rows import BenchError
from bench.runner import Command, Runner

FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf")
WORDS = """the a of and to in each core thread region program memory waits runs gives takes slower faster than
when while because machine loop barrier result answer measured small large number second minute""".split()


def tesseract(runner: Runner) -> Command:
    if not FONT.exists():
        raise BenchError(f"{FONT} is not installed. Run 'make deps bench'")
    rng = random.Random(1)
    page = runner.folder / "page.png"
    lines = [f"text 100,{140 + 64 * line} '{' '.join(rng.choices(WORDS, k=11))}'" for line in range(16)]
    runner.call(["gm", "convert", "-size", "2000x1250", "xc:white", "-font", FONT, "-pointsize", "36",
                 *(word for line in lines for word in ("-draw", line)),
                 "-colorspace", "gray", "-depth", "8", page])
    return ["tesseract", page, "stdout", "--dpi", "300"]


def sox(runner: Runner) -> Command:
    sound = runner.folder / "sound.wav"
    runner.call(["sox", "-R", "-n", "-r", "48000", "-c", "2", "-b", "16", sound,
                 "synth", "180", "pinknoise", "sine", "100-8000", "vol", "0.5"])
    return ["sox", "-R", "--multi-threaded", sound, "-t", "raw", "-",
            "rate", "-v", "44100", "highpass", "200"]


def fasttree(runner: Runner) -> Command:
    rng = random.Random(1)
    sequences = [rng.choices("ACGT", k=400)]
    while len(sequences) < 130:
        parent = rng.choice(sequences)
        sequences.append([rng.choice("ACGT") if rng.random() < 0.06 else base for base in parent])
    alignment = runner.folder / "alignment.fasta"
    alignment.write_text("".join(f">s{number}\n{''.join(bases)}\n" for number, bases in enumerate(sequences)))
    return ["fasttreeMP", "-quiet", "-nopr", "-nt", alignment]


def graphicsmagick(runner: Runner) -> Command:
    width, height = 3000, 2000
    image = runner.folder / "image.ppm"
    image.write_bytes(f"P6 {width} {height} 255\n".encode() + random.Random(1).randbytes(3 * width * height))
    return ["gm", "convert", image, "-blur", "0x4", "-resize", "60%", "ppm:-"]


def xtb(runner: Runner) -> Command:
    rng = random.Random(1)
    atoms = []
    for place in itertools.product(range(4), repeat=3):
        x, y, z = (3 * step + rng.uniform(-0.15, 0.15) for step in place)
        atoms += [f"O {x:f} {y:f} {z:f}", f"H {x + 0.96:f} {y:f} {z:f}", f"H {x - 0.24:f} {y + 0.93:f} {z:f}"]
    water = runner.folder / "water.xyz"
    water.write_text("\n".join(["144", "", *atoms[:144], ""]))
    return ["xtb", water, "--sp"]


def par2(runner: Runner) -> Command:
    archive = runner.folder / "archive.bin"
    archive.write_bytes(random.Random(1).randbytes(20 << 20))
    script = 'par2 create -qq -r10 -b600 -n1 -B "${0%/*}" parity.par2 "$0" && cat parity*.par2'
    return ["sh", "-c", script, archive]


def pngquant(runner: Runner) -> Command:
    rng = random.Random(1)
    small, image = runner.folder / "small.ppm", runner.folder / "smooth.png"
    small.write_bytes(b"P6 30 20 255\n" + rng.randbytes(3 * 30 * 20))
    runner.call(["gm", "convert", small, "-resize", "750x500", image])
    return ["sh", "-c", 'exec pngquant - < "$0"', image]


def primecount(_: Runner) -> Command:
    return ["primecount", "2e14"]


@dataclass
class Program:
    prepare: Callable[[Runner], Command]
    result: bytes = b""  # a pattern for the part of the output to compare, where the rest holds times


PROGRAMS = {
    "tesseract": Program(tesseract),
    "sox": Program(sox),
    "fasttreeMP": Program(fasttree),
    "GraphicsMagick": Program(graphicsmagick),
    "xtb": Program(xtb, rb"TOTAL ENERGY +-\d+\.\d{7}"),
    "par2": Program(par2),
    "pngquant": Program(pngquant),
    "primecount": Program(primecount),
}
