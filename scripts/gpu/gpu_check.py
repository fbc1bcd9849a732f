"""Checks the GPU back end on this machine's GPUs, with data of its own, and prints PASS, FAIL or SKIP for each check.

  ops       every op case against the reference device
  training  small networks against the CPU's result, in every precision; checkpoints both ways; eval
  nccl      allreduce-bench, and training on two ranks
  speed     an MLP and resnet50 beside PyTorch, against their targets

Exit status: 0 if all that could run passed, 1 if anything failed, and 77 if nothing was checked on a GPU.

It builds convoy first, unless CONVOY_BIN names the tools' folder. It needs NumPy, and PyTorch for `speed`, in python3
or in the Python that CONVOY_PYTORCH_PYTHON names.
"""

import argparse
import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import bundle
from checklist import Checklist, Failure, Skip
from gpus import find_gpus

ROOT = Path(__file__).resolve().parents[2]
PARTS = ("ops", "training", "nccl", "speed")
EXIT_SKIPPED = 77


def tools_folder() -> Path:
    if chosen := os.environ.get("CONVOY_BIN"):
        return Path(chosen).resolve()
    build = 'source "$0/common.bash" && "$0/setup" build test && build_convoy tools device_test'
    if subprocess.run(["bash", "-ec", build, ROOT / "scripts"], stdout=sys.stderr).returncode != 0:
        raise Failure("convoy did not build")
    return Path(os.environ.get("CONVOY_BUILD", ROOT / "build")).resolve() / "bin"


def put_tools_on_path() -> None:
    if bundle.is_unpacked(ROOT):
        folders = [ROOT / "bin"]
    else:
        tools = tools_folder()
        folders = [tools, tools.parent / "tests/unit"]
    os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])


def run_parts(parts: list[str], minutes: float) -> int:
    try:
        gpus = find_gpus()
    except Skip as reason:
        print(f"SKIP  {reason}, so nothing was checked")
        return EXIT_SKIPPED
    if importlib.util.find_spec("numpy") is None:
        raise Failure(f"{sys.executable} has no NumPy; name a Python that has it in CONVOY_PYTORCH_PYTHON")
    put_tools_on_path()
    print(gpus.description, flush=True)
    with tempfile.TemporaryDirectory(prefix="gpu-check-") as scratch:
        checks = Checklist(Path(scratch), 60 * minutes)
        for part in parts:
            # Only now, so that a skip needs nothing but Python.
            importlib.import_module(f"check_{part}").run(checks, gpus)
    print(f"\n{checks.summary()}")
    if checks.counts["FAIL"] > 0:
        return 1
    if gpus.is_stand_in or checks.counts["PASS"] == 0:
        print("SKIP  nothing was checked on a GPU")
        return EXIT_SKIPPED
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(
        "scripts/gpu-check", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="the parts to run (default: all)")
    parser.add_argument("--minutes", type=float, default=8, help="fail what is not done by then (default: 8)")
    parser.add_argument(
        "--bundle",
        type=Path,
        metavar="FILE",
        help="check nothing, but write a .tar.gz for a machine that has only the driver, cuBLAS, cuDNN, NCCL, PyTorch "
        "and a glibc as new as this one's; there, run gpu-check/scripts/gpu-check",
    )
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"{unknown[0]} is not one of: {', '.join(PARTS)}")
    if options.bundle and (options.parts or bundle.is_unpacked(ROOT)):
        parser.error("--bundle packs all the parts, from a checkout")
    try:
        if options.bundle:
            size = bundle.write(ROOT, tools_folder(), options.bundle)
            print(f"wrote {options.bundle}, {size / 1e6:.1f} MB; unpack it, and run gpu-check/scripts/gpu-check")
            return 0
        if bundle.is_unpacked(ROOT):
            bundle.use_pytorch_libraries()
        return run_parts([part for part in PARTS if part in (options.parts or PARTS)], options.minutes)
    except (Failure, OSError, subprocess.CalledProcessError) as error:
        print(f"gpu-check: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
