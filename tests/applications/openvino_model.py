"""A small convolutional network gives the same answer on OpenVINO's GPU plugin as on its CPU plugin."""

import numpy  # type: ignore[import-not-found, unused-ignore]
import openvino  # type: ignore[import-not-found]
from openvino import opset13 as op

random = numpy.random.default_rng(1)
filters, weights, picture = (
    (random.standard_normal(shape) / 4).astype("f4") for shape in ((8, 3, 3, 3), (512, 10), (1, 3, 16, 16))
)
entry = op.parameter(list(picture.shape), numpy.float32)
layer = op.relu(op.convolution(entry, filters, [1, 1], [1, 1], [1, 1], [1, 1]))
layer = op.max_pool(layer, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2]).output(0)
layer = op.softmax(op.matmul(op.reshape(layer, [1, 512], False), weights, False, False), 1)
model, core = openvino.Model([layer], [entry]), openvino.Core()

expected = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(picture)[0]
for precision, tolerance in (("f32", 1e-6), ("f16", 5e-3)):
    answer = core.compile_model(model, "GPU", {"INFERENCE_PRECISION_HINT": precision})(picture)[0]
    difference = abs(answer - expected).max()
    print(f"largest difference in {precision}:", difference)
    assert difference < tolerance
