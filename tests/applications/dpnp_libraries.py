"""dpnp's own kernels, and those that it takes from oneMKL, give NumPy's answers."""

import dpnp  # type: ignore[import-not-found]
import numpy  # type: ignore[import-not-found, unused-ignore]

on_host = numpy.random.default_rng(1).standard_normal((64, 64)).astype("f4")
on_device = dpnp.asarray(on_host)
results = {
    "sum": (dpnp.sin(on_device).sum(axis=0), numpy.sin(on_host).sum(axis=0)),
    "dot": (dpnp.dot(on_device[0], on_device[1]), numpy.dot(on_host[0], on_host[1])),
    "gemm": (on_device @ on_device, on_host @ on_host),
    "fft": (dpnp.fft.fft(on_device), numpy.fft.fft(on_host)),
}
for name, (answer, expected) in results.items():
    difference = abs(dpnp.asnumpy(answer) - expected).max()
    print(f"largest difference in {name}:", difference)
    assert difference < 1e-4
