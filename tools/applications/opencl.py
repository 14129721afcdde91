"""The device on which the workloads that use PyOpenCL run."""

import pyopencl as cl

device = cl.get_platforms()[0].get_devices()[0]
context = cl.Context([device])
driver = f"{device.platform.name} on {device.name}"
