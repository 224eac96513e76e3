"""A GPU that is the CPU by another name."""

import torch
from torch.overrides import TorchFunctionMode

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


class FakeGpu(TorchFunctionMode):
    """It has no kernel for the function named `lacks`, and there is only one of it."""

    def __init__(self, lacks=None):
        super().__init__()
        self.lacks = lacks

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function.__name__ == self.lacks:
            raise RuntimeError(f"{NO_KERNEL}\nCUDA kernel errors might be reported later.")
        if (device := kwargs.get("device")) and (device := torch.device(device)).type == "cuda":
            if device.index:
                raise RuntimeError("CUDA error: invalid device ordinal")
            kwargs["device"] = "cpu"
        return function(*args, **kwargs)
