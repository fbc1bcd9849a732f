"""Times `convoy shard` on arrays as NumPy saves them, beside NumPy, and prints the ratios of their speeds.

convoy's time is the whole command's: it reads, checks, shuffles, compresses and syncs. NumPy has two times, without
starting Python: one to load the array in C order, and one to load it, shuffle its rows, save it and sync. The two take
turns, because a machine's speed drifts. Both find the file in the page cache.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CORES, cost_of
from tiny import parse_options

NUMPY = """
import os, sys, time, numpy as np
start = time.perf_counter()
x = np.load(sys.argv[1])
x = np.ascontiguousarray(x["x"] if sys.argv[1].endswith(".npz") else x)
loaded = time.perf_counter()
with open(sys.argv[2], "wb") as file:
    np.save(file, x[np.random.default_rng(0).permutation(len(x))])
    file.flush()
    os.fsync(file.fileno())
print(loaded - start, time.perf_counter() - start)
"""
FORMS = ("stored.npz", "compressed.npz", "fortran.npy")


def write_array(path: Path, kind: str, megabytes: float) -> None:
    import numpy as np

    random = np.random.default_rng(0)
    if kind == "rows":
        x = random.standard_normal((int(megabytes * 1e6 / 400), 100), np.float32)
    else:
        x = random.integers(0, 32, (int(megabytes * 1e6 / 3072), 32, 32, 3), np.uint8)
    if path.suffix == ".npy":
        np.save(path, np.asfortranarray(x))
    else:
        (np.savez if path.stem == "stored" else np.savez_compressed)(path, x=x)


def take_turn(path: Path) -> tuple[float, float, float, float]:
    """convoy's seconds and peak megabytes, and NumPy's two times."""
    cost = cost_of("convoy", "shard", path, "-o", path.with_name("data"), "--force", "--quiet")
    load, whole = cost_of(sys.executable, "-c", NUMPY, path, path.with_name("shuffled.npy")).output.split()
    return cost.seconds, cost.peak_megabytes, float(load), float(whole)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench arrays", description=__doc__)
    parser.add_argument("--megabytes", type=float, default=400, help="size of the array (default: 400)")
    parser.add_argument("--kind", choices=["rows", "images"], default="rows", help="100 floats, or 32x32x3 bytes")
    parser.add_argument("--forms", choices=FORMS, nargs="+", default=FORMS, help="default: all")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    parser.add_argument("--write", type=Path, metavar="FILE", help="only write the array, to a file named as a form")
    options = parse_options(parser, tiny="--megabytes 1 --turns 1")
    if options.write:
        write_array(options.write, options.kind, options.megabytes)
        return

    print(f"{options.megabytes:,.0f} MB of {options.kind}, {len(CORES)} cores\n")
    print("| file | convoy shard | NumPy: load | ratio | load, shuffle and save | ratio |\n|---|---|---|---|---|---|")
    for form in options.forms:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, form)
            # In a process of its own, because a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, __file__, *sys.argv[1:], "--write", path], check=True)
            turns = [take_turn(path) for _ in range(options.turns)]
        ours, peak, load, whole = map(statistics.median, zip(*turns))
        peers = " | ".join(f"{seconds:.2f} s | {seconds / ours:.2f}" for seconds in (load, whole))
        print(f"| {form} | {ours:.2f} s, {peak:,.0f} MB | {peers} |", flush=True)


if __name__ == "__main__":
    main()
