"""Times `convoy merge-weights` beside PyTorch with safetensors, and prints their peak memory and the ratio of speeds.

The two take turns, because a machine's speed drifts. convoy's time is the whole command's: it sums in double, adds a
checksum and waits for the disk. PyTorch's leaves out starting Python and importing torch, and it sums in place in
float32, straight from the mapped files; it is given both with and without waiting for the disk. Its memory counts the
mapped pages that it touches. Both find the inputs in the page cache, if they fit there.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CORES, Cost, cost_of
from tiny import parse_options

DTYPES = {"f32": "float32", "bf16": "bfloat16", "f16": "float16"}

WRITE = """
import sys, torch
from safetensors.torch import save_file
size, count, dtype, *paths = sys.argv[1:]
dtype = getattr(torch, dtype)
values = int(float(size) / int(count) / dtype.itemsize)
torch.manual_seed(0)
for path in paths:
    save_file({f"layer{i}.weight": torch.randn(values, dtype=dtype) for i in range(int(count))}, path)
"""

PYTORCH = """
import os, sys, time, torch
from safetensors import safe_open
from safetensors.torch import save_file
output, *paths = sys.argv[1:]
start = time.perf_counter()
first, *others = [safe_open(path, "pt") for path in paths]
means = {}
for name in first.keys():
    tensor = first.get_tensor(name)
    total = tensor.to(torch.float32, copy=True)
    for file in others:
        total += file.get_tensor(name)
    means[name] = total.div_(len(paths)).to(tensor.dtype)
save_file(means, output)
saved = time.perf_counter()
os.fsync(os.open(output, os.O_RDONLY))
print(saved - start, time.perf_counter() - start)
"""

COMPARE = """
import sys, torch
from safetensors.torch import load_file
torch.testing.assert_close(load_file(sys.argv[1]), load_file(sys.argv[2]))
"""


def cost_of_writing(output: Path, *command: object) -> Cost:
    output.unlink(missing_ok=True)
    os.sync()
    return cost_of(*command)


def take_turn(inputs: list[Path], ours: Path, theirs: Path) -> tuple[float, ...]:
    seconds, peak, _ = cost_of_writing(ours, "convoy", "merge-weights", *inputs, "-o", ours, "--quiet")
    _, their_peak, printed = cost_of_writing(theirs, sys.executable, "-c", PYTORCH, theirs, *inputs)
    return seconds, peak, their_peak, *map(float, printed.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10, help="inputs (default: 10)")
    parser.add_argument("--megabytes", type=float, default=500, help="size of each (default: 500)")
    parser.add_argument("--tensors", type=int, default=100, help="tensors in each, of equal size (default: 100)")
    parser.add_argument("--dtype", choices=DTYPES, default="f32", help="their type (default: f32)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    options = parse_options(parser, tiny="--files 2 --megabytes 1 --tensors 2 --turns 1")

    with tempfile.TemporaryDirectory() as scratch:
        inputs = [Path(scratch, f"{number}.safetensors") for number in range(options.files)]
        outputs = Path(scratch, "convoy.safetensors"), Path(scratch, "pytorch.safetensors")
        sizes = [str(options.megabytes * 1e6), str(options.tensors), DTYPES[options.dtype]]
        # In a process of its own, because a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-c", WRITE, *sizes, *inputs], check=True)
        turns = [take_turn(inputs, *outputs) for _ in range(options.turns)]
        subprocess.run([sys.executable, "-c", COMPARE, *outputs], check=True)
    ours, peaks, their_peaks, saved, synced = zip(*turns)
    print(f"{options.files} files of {options.megabytes:,.0f} MB, {options.tensors:,} {options.dtype} tensors each, "
          f"{len(CORES)} cores")  # fmt: skip
    print(f"convoy merge-weights  {statistics.median(ours):6.2f} s, at most {max(peaks):,.0f} MB of memory")
    for label, theirs in ("PyTorch", synced), ("PyTorch, not synced", saved):
        ratios = [pytorch / convoy for convoy, pytorch in zip(ours, theirs)]
        print(f"{label:21} {statistics.median(theirs):6.2f} s, at most {max(their_peaks):,.0f} MB of memory")
        print(f"  ratio               {statistics.median(ratios):6.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
