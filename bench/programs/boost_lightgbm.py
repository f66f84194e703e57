"""Trains LightGBM on seeded data, and prints a digest of its predictions."""

import hashlib

import lightgbm
import numpy

rng = numpy.random.default_rng(1)
features = rng.normal(size=(20000, 30))
labels = features[:, 0] * features[:, 1] + numpy.sin(features[:, 2:8]).sum(axis=1) + rng.normal(size=20000)
# Left to choose, LightGBM times both layouts and takes the faster, and they round differently.
options = {"objective": "regression", "seed": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}
predictions = lightgbm.train(options, lightgbm.Dataset(features, labels), num_boost_round=250).predict(features)
print(f"error {((predictions - labels) ** 2).mean():.6f}", hashlib.sha256(predictions.tobytes()).hexdigest())
