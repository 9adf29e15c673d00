"""An ordinary PyOpenCL program, which knows nothing of vulcl: it computes a * x + y on a device, and checks it.

pip install pyopencl
vulcl run -- python3 saxpy.py
"""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y)
{
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""

platforms = cl.get_platforms()
device = platforms[0].get_devices()[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)

x, y = np.random.default_rng(1).random((2, 1 << 20), dtype=np.float32)
x_buffer, y_buffer = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in (x, y))
cl.Program(context, SOURCE).build().saxpy(queue, x.shape, None, np.float32(3), x_buffer, y_buffer)
result = np.empty_like(y)
cl.enqueue_copy(queue, result, y_buffer)

right = np.allclose(result, 3 * x + y)
names = " and ".join(platform.name for platform in platforms)
print(f"{names} on {device.name}: the saxpy of {x.size} floats is {'right' if right else 'WRONG'}")
sys.exit(not right)
