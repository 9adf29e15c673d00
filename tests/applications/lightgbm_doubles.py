"""LightGBM's GPU learner, which sums its histograms with 64-bit atomics, predicts what its CPU learner does."""

import lightgbm  # type: ignore[import-not-found]
import numpy  # type: ignore[import-not-found, unused-ignore]

features = numpy.random.default_rng(1).standard_normal((4000, 12))
labels = features[:, 0] * features[:, 1] + numpy.sin(features[:, 2])
settings = {"objective": "regression", "num_leaves": 7, "max_bin": 63, "gpu_use_dp": True, "num_threads": 1}
on_cpu, on_gpu = (
    lightgbm.train({**settings, "device": device}, lightgbm.Dataset(features, labels), 3).predict(features)
    for device in ("cpu", "gpu")
)
difference = abs(on_cpu - on_gpu).max()
print("largest difference:", difference)
assert difference < 1e-8
