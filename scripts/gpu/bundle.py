"""Packs gpu-check with all that it needs except glibc, Python's packages and NVIDIA's libraries.

bin/ has a script for each command, which sets the paths for it alone, so that Python never loads our libraries.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from checklist import Failure, require

MOST_BYTES = 60_000_000
TOOLS = ("convoy", "shard", "train", "eval", "allreduce-bench", "libconvoy-cuda.so", "libconvoy-nccl.so")
SOURCES = (
    "scripts/gpu-check", "scripts/common.bash", "scripts/gpu/*.py", "scripts/benchmark/peer.py",
    "scripts/benchmark/tiny.py", "scripts/benchmark/workloads.py", "tests/cli/helpers/tensors.py",
)  # fmt: skip
LEFT_TO_THE_MACHINE = re.compile(
    r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda|cudart|cublas|cublasLt|cudnn.*|nccl|nv.*))\.so"
)
# What Open MPI 4 needs to run on one host, over shared memory.
MPI_COMPONENTS = re.compile(
    r"mca_(allocator_.*|bml_r2|btl_(self|vader)|coll_(basic|libnbc|self|tuned)|errmgr_.*|ess_(hnp|pmi)|grpcomm_direct"
    r"|iof_hnp|odls_default|oob_tcp|plm_isolated|pmix_(ext)?3x|pml_ob1|regx_fwd|rmaps_round_robin|rml_oob"
    r"|reachable_weighted|routed_.*|rtc_hwloc|schizo_(ompi|orte)|shmem_mmap|state_(app|hnp))\.so"
)
WRAPPER = """#!/bin/sh
top=$(cd "${0%/*}/.." && pwd)
export LD_LIBRARY_PATH="$top/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export OPAL_PREFIX="$top" OPAL_PKGLIBDIR="$top/mpi" OPAL_PKGDATADIR="$top/mpi" OPAL_SYSCONFDIR="$top/mpi"
export PMIX_MCA_mca_base_component_path="$top/empty" HWLOC_PLUGINS_PATH="$top/empty"
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_vader_single_copy_mechanism=none
exec "$top/programs/${0##*/}" "$@"
"""


def is_unpacked(root: Path) -> bool:
    return (root / "programs/device_test").exists()


def use_pytorch_libraries() -> None:
    """Lets commands find the NVIDIA libraries that pip installed with PyTorch, after any that the user chose."""
    spec = importlib.util.find_spec("nvidia")
    packages = (spec.submodule_search_locations or []) if spec else []
    folders = [str(folder) for package in packages for folder in sorted(Path(package).glob("*/lib"))]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders]))


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(program: Path) -> dict[str, Path]:
    found = {}
    for name, place in re.findall(r"^\t(\S+) => (not found|.+(?= \(0x))", output_of("ldd", program), re.MULTILINE):
        if not LEFT_TO_THE_MACHINE.match(Path(name).name):
            require(place != "not found", f"{program} needs {name}, which is not installed")
            found[name] = Path(place)
    return found


def mpi_folder(name: str) -> Path:
    return Path(output_of("ompi_info", "--path", name, "--parsable").strip().split(":", 2)[2])


def lay_out(root: Path, tools: Path, top: Path) -> None:
    mpirun = shutil.which("mpirun")
    if mpirun is None or not re.search(r"Open(RTE| MPI)\) 4\.", output_of(mpirun, "--version")):
        raise Failure("a bundle can hold only Open MPI 4, and mpirun here is not that")
    programs = [*(tools / name for name in TOOLS), tools.parent / "tests/unit/device_test", Path(mpirun)]
    for program in programs:
        require(program.exists(), f"there is no {program}; build where CMake finds CUDA, cuDNN, NCCL and GoogleTest")
    components = [path for path in mpi_folder("pkglibdir").iterdir() if MPI_COMPONENTS.fullmatch(path.name)]

    for folder in ("bin", "empty", "lib", "mpi", "programs"):
        (top / folder).mkdir(parents=True)
    for program in programs:
        output_of("strip", "--strip-unneeded", "-o", top / "programs" / program.name, program)
    for path in [*components, *mpi_folder("pkgdatadir").glob("help-*.txt")]:
        shutil.copy(path, top / "mpi")
    libraries = {name: path for user in programs + components for name, path in libraries_of(user).items()}
    for name, path in libraries.items():
        shutil.copy(path, top / "lib" / name)
    for command in ("convoy", "device_test", "mpirun"):
        (top / "bin" / command).write_text(WRAPPER)
        (top / "bin" / command).chmod(0o755)
    for path in (path for pattern in SOURCES for path in root.glob(pattern)):
        copy = top / path.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def write(root: Path, tools: Path, target: Path) -> int:
    """Returns the archive's size. After a failure, `target` is as it was."""
    require(
        target.parent.is_dir() and not target.is_dir(), f"cannot write {target}; name a file in a folder that exists"
    )
    with tempfile.TemporaryDirectory(prefix=".gpu-check-", dir=target.parent) as scratch:
        top, archive = Path(scratch) / "gpu-check", Path(scratch) / "archive"
        lay_out(root, tools, top)
        with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
            packed.add(top, top.name)
        size = archive.stat().st_size
        require(
            size < MOST_BYTES,
            f"the bundle would take {size / 1e6:.1f} MB, and the limit is {MOST_BYTES / 1e6:.0f}; "
            "build for fewer kinds of GPU, as with CUDAARCHS=90",
        )
        archive.replace(target)
    return size
