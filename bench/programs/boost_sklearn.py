"""Trains scikit-learn's gradient boosting on seeded data, and prints a digest of its predictions."""

import hashlib

import numpy
from sklearn.ensemble import HistGradientBoostingRegressor

rng = numpy.random.default_rng(1)
features = rng.normal(size=(20000, 30))
labels = features[:, 0] * features[:, 1] + numpy.sin(features[:, 2:8]).sum(axis=1) + rng.normal(size=20000)
model = HistGradientBoostingRegressor(max_iter=200, early_stopping=False, random_state=1)
predictions = model.fit(features, labels).predict(features)
print(f"error {((predictions - labels) ** 2).mean():.6f}", hashlib.sha256(predictions.tobytes()).hexdigest())
