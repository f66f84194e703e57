"""Diagonalizes seeded symmetric matrices with numpy, and prints a digest of the eigenvalues."""

import hashlib

import numpy

rng = numpy.random.default_rng(1)
matrices = (rng.normal(size=(400, 400)) for _ in range(50))
values = numpy.array([numpy.linalg.eigh(matrix + matrix.T)[0] for matrix in matrices])
print(f"greatest {values.max():.6f}", hashlib.sha256(values.tobytes()).hexdigest())
