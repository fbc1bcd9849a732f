"""Asks the driver for GPUs. convoy is not asked, so that its own faults cannot pass for a machine without one."""

import ctypes
import os
from dataclasses import dataclass

from checklist import Failure, Skip, require

# From cuda.h.
STUB_LIBRARY, NO_DEVICE = 34, 100
COMPUTE_MODE, CAPABILITY_MAJOR = 20, 75


@dataclass(frozen=True)
class Gpus:
    description: str
    count: int
    is_stand_in: bool = False
    has_bf16: bool = True
    can_be_shared: bool = True  # by several processes

    def need_precision(self, precision: str) -> None:
        if precision == "bf16" and not self.has_bf16:
            raise Skip("bf16 needs compute capability 8.0")

    def only_the_first(self) -> dict[str, str]:
        """The environment in which a process sees no other."""
        return {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}


def ask(driver: ctypes.CDLL, function: str, *arguments: object) -> int:
    answer = ctypes.c_int()
    status = driver[function](ctypes.byref(answer), *arguments)
    if status == NO_DEVICE:
        raise Skip("there is no GPU that this process may use")
    require(status == 0, f"the driver's {function} failed with error {status}")
    return answer.value


def find_gpus() -> Gpus:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        require(str(error).startswith("libcuda.so.1: cannot open"), f"the NVIDIA driver does not load: {error}")
        raise Skip("there is no NVIDIA driver") from error
    # The tests' stand-in takes the driver's name, but no driver holds cuDNN.
    if hasattr(driver, "cudnnCreate"):
        return Gpus("The host's stand-in for NVIDIA's libraries, not a GPU", ask(driver, "cudaGetDeviceCount"), True)

    status = driver.cuInit(0)
    if status not in (0, STUB_LIBRARY, NO_DEVICE):
        raise Failure(f"the driver's cuInit failed with error {status}; see whether nvidia-smi works")
    if status != 0 or (count := ask(driver, "cuDeviceGetCount")) == 0:
        raise Skip("there is no GPU that this process may use")
    first, name = ask(driver, "cuDeviceGet", 0), ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), first)
    version = ask(driver, "cuDriverGetVersion")
    return Gpus(
        f"{count} x {name.value.decode()}, with a driver for CUDA {version // 1000}.{version % 1000 // 10}",
        count,
        has_bf16=ask(driver, "cuDeviceGetAttribute", CAPABILITY_MAJOR, first) >= 8,
        can_be_shared=ask(driver, "cuDeviceGetAttribute", COMPUTE_MODE, first) == 0,
    )
