"""Multiplies and factors matrices in NumPy. OpenBLAS's threads poll for each other."""

import numpy

with open("/proc/self/maps") as maps:
    assert "openblas-openmp" in maps.read()

numbers = numpy.random.default_rng(1).integers(-9, 10, (2, 160, 160))
exact = numbers[0] @ numbers[1]  # integers do not go through the BLAS
left, right = numbers.astype(float)
for _ in range(20):
    assert (left @ right == exact).all()
for _ in range(3):
    assert numpy.allclose(left @ numpy.linalg.solve(left, right), right)
print("ok")
