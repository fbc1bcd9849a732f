"""Times `convoy shard` on a CSV file beside pandas.read_csv, and prints the ratio of their speeds.

The two take turns, because a machine's speed drifts. convoy's time is the whole command's: it reads, shuffles,
compresses and syncs. pandas' is that of read_csv alone, without starting Python. Both find the file in the page cache.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CORES, cost_of

PANDAS = """
import sys, time, pandas
start = time.perf_counter()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - start)
"""
BLOCK_ROWS = 100_000


def write_table(path: Path, megabytes: float) -> None:
    """Measurements, counts and categories, some missing and some quoted. One block of rows repeats under new ids."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    table = pd.DataFrame({f"x{i}": random.normal(0, 10 ** (i % 4), BLOCK_ROWS).round(5 - i % 4) for i in range(12)})
    table.loc[random.random(BLOCK_ROWS) < 0.05, "x0"] = np.nan
    for i in range(4):
        table[f"count{i}"] = random.poisson(3 * 10**i, BLOCK_ROWS)
    table["region"] = random.choice(["north", "south", "east", "west", "centre, old town"], BLOCK_ROWS)
    table["product"] = random.choice([f"SKU-{i:04}" for i in range(300)], BLOCK_ROWS)
    table["member"] = random.choice(["yes", "no", "NA"], BLOCK_ROWS)
    table["label"] = random.choice(["kept", "returned"], BLOCK_ROWS)
    header, *lines = table.to_csv(index=False).splitlines()
    with path.open("w") as file:
        size = file.write(f"row,{header}\n")
        row = 0
        while size < megabytes * 1e6:
            size += file.write(f"{row + 1},{lines[row % BLOCK_ROWS]}\n")
            row += 1


def time_convoy(table: Path, output: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    cost = cost_of("convoy", "shard", table, "--label", "label", "-o", output, "--force", "--quiet")
    return cost.seconds, cost.peak_megabytes


def time_pandas(table: Path) -> float:
    return float(subprocess.run([sys.executable, "-c", PANDAS, table], check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000, help="size of the file (default: 1000)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    parser.add_argument("--write", type=Path, metavar="FILE", help="only write the table, to this file")
    options = parser.parse_args()
    if options.write:
        write_table(options.write, options.megabytes)
        return

    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "table.csv")
        # In a process of its own, because a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, "--megabytes", str(options.megabytes), "--write", table], check=True)
        turns = [(*time_convoy(table, Path(scratch, "data")), time_pandas(table)) for _ in range(options.turns)]
    ours, peaks, theirs = zip(*turns)
    ratios = [pandas / convoy for convoy, pandas in zip(ours, theirs)]
    print(f"{options.megabytes:,.0f} MB of CSV, {len(CORES)} cores")
    print(f"convoy shard     {statistics.median(ours):6.2f} s, at most {max(peaks):,.0f} MB of memory")
    print(f"pandas.read_csv  {statistics.median(theirs):6.2f} s")
    print(f"ratio            {statistics.median(ratios):6.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
