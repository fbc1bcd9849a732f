"""Times `convoy shard` on a CSV file beside pandas.read_csv, and on a Parquet file beside the same table as CSV.

The sides take turns, because a machine's speed drifts. convoy's time is the whole command's: it reads, shuffles,
compresses and syncs. pandas' is that of read_csv alone, without starting Python. All find the file in the page cache.

What Parquet saves is the parsing of digits, so there are two tables: one of measurements rounded to five or six digits,
as in the comparison with pandas, and one with all the digits of a float64, as computed features have. Each is also
timed at a tenth of its rows, to show how time and memory grow.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Cost, cost_of, print_row, ratio_and_range, start_table, take_turns
from tiny import parse_options, sized

PANDAS = """
import sys, time, pandas
start = time.perf_counter()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - start)
"""
BLOCK_ROWS = sized(100_000, tiny=1000)
# pandas' row group. A shorter block would repeat within a group, and so compress as no real table does.
GROUP_ROWS = sized(1 << 20, tiny=1000)


def write_block(path: Path, rows: int, digits: str) -> None:
    """Measurements, counts and categories, some missing and some quoted."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    table = pd.DataFrame({f"x{i}": random.normal(0, 10 ** (i % 4), rows) for i in range(12)})
    if digits == "rounded":
        table = table.round({f"x{i}": 5 - i % 4 for i in range(12)})
    table.loc[random.random(rows) < 0.05, "x0"] = np.nan
    for i in range(4):
        table[f"count{i}"] = random.poisson(3 * 10**i, rows)
    table["region"] = random.choice(["north", "south", "east", "west", "centre, old town"], rows)
    table["product"] = random.choice([f"SKU-{i:04}" for i in range(300)], rows)
    table["member"] = random.choice(["yes", "no", "NA"], rows)
    table["label"] = random.choice(["kept", "returned"], rows)
    table.to_csv(path, index=False)


def make_block(path: Path, rows: int, digits: str) -> Path:
    """In a process of its own, because a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, __file__, "--block", str(rows), digits, "--write", path], check=True)
    return path


def endless_lines(block: Path) -> Iterator[str]:
    """The header, and then the block's rows again and again under new numbers."""
    numbers = itertools.count(1)
    with block.open() as file:
        yield f"row,{file.readline()}"
        start = file.tell()
        while True:
            for line, number in zip(file, numbers):
                yield f"{number},{line}"
            file.seek(start)


def write_csv(path: Path, megabytes: float) -> None:
    with tempfile.TemporaryDirectory() as scratch, path.open("w") as file:
        lines = endless_lines(make_block(Path(scratch, "block.csv"), BLOCK_ROWS, "rounded"))
        size = 0
        while size < megabytes * 1e6:
            size += file.write(next(lines))


def write_both(block: Path, folder: Path, *size: object) -> int:
    """Makes table.parquet and table.csv, and returns their rows. `size` is an option of write_parquet.py."""
    python = os.environ["CONVOY_ARROW_PYTHON"]
    folder.mkdir()
    script = Path(__file__).with_name("write_parquet.py")
    rows = int(cost_of(python, script, block, folder / "table.parquet", *size).output)
    with (folder / "table.csv").open("w") as file:
        file.writelines(itertools.islice(endless_lines(block), rows + 1))
    return rows


def time_convoy(table: Path) -> Cost:
    return cost_of("convoy", "shard", table, "--label", "label", "-o", table.with_name("data"), "--force", "--quiet")


def time_pandas(table: Path) -> Cost:
    cost = cost_of(sys.executable, "-c", PANDAS, table)
    return cost._replace(seconds=float(cost.output))


def seconds(costs: tuple[Cost, ...]) -> list[float]:
    return [cost.seconds for cost in costs]


def print_costs(reader: str, table: Path, costs: tuple[Cost, ...]) -> None:
    median, peak = statistics.median(seconds(costs)), max(cost.peak_megabytes for cost in costs)
    print_row(reader, f"{table.stat().st_size / 1e6:,.0f} MB {table.suffix}", f"{median:.2f} s", f"{peak:,.0f} MB")


def compare_with_pandas(scratch: Path, megabytes: float, turns: int) -> list[list[str]]:
    table = scratch / "table.csv"
    write_csv(table, megabytes)
    os.sync()
    ours, theirs = take_turns(turns, partial(time_convoy, table), partial(time_pandas, table))
    print_costs("convoy shard", table, ours)
    print_costs("pandas.read_csv", table, theirs)
    return [["pandas' time over convoy's, on CSV", *ratio_and_range(seconds(theirs), seconds(ours))]]


def compare_formats(digits: str, scratch: Path, megabytes: float, turns: int) -> list[list[str]]:
    block = make_block(scratch / "block.csv", GROUP_ROWS, digits)
    rows = write_both(block, scratch / "whole", "--megabytes", megabytes)
    write_both(block, scratch / "tenth", "--rows", rows // 10)
    os.sync()
    tables = [scratch / size / f"table.{kind}" for size in ("whole", "tenth") for kind in ("parquet", "csv")]
    costs = take_turns(turns, *(partial(time_convoy, table) for table in tables))
    for table, each in zip(tables, costs):
        print_costs(f"convoy shard, {digits}", table, each)
    parquet, csv, small_parquet, small_csv = costs
    ratios = [["Parquet's time over that of the same table as CSV", *ratio_and_range(seconds(parquet), seconds(csv))]]
    for name, whole, tenth in ("Parquet", parquet, small_parquet), ("CSV", csv, small_csv):
        peaks = ([cost.peak_megabytes for cost in side] for side in (whole, tenth))
        ratios.append([f"{name}'s time at ten times the rows", *ratio_and_range(seconds(whole), seconds(tenth))])
        ratios.append([f"{name}'s memory at ten times the rows", *ratio_and_range(*peaks)])
    return [[f"{digits}: {name}", *figures] for name, *figures in ratios]


def main() -> None:
    comparisons: dict[str, Callable[[Path, float, int], list[list[str]]]] = {
        "pandas": compare_with_pandas,
        "rounded": partial(compare_formats, "rounded"),
        "unrounded": partial(compare_formats, "unrounded"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000, help="size of the files (default: 1000)")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    parser.add_argument("--only", choices=comparisons, help="make only this comparison")
    parser.add_argument("--write", type=Path, metavar="FILE", help="only write the CSV, to this file")
    parser.add_argument("--block", nargs=2, help=argparse.SUPPRESS)
    options = parse_options(parser, tiny="--megabytes 0.2 --turns 1")
    if options.block:
        return write_block(options.write, int(options.block[0]), options.block[1])
    if options.write:
        return write_csv(options.write, options.megabytes)

    start_table("reader", "file", "time", "peak memory")
    ratios = []
    for name in [options.only] if options.only else comparisons:
        with tempfile.TemporaryDirectory() as scratch:
            ratios += comparisons[name](Path(scratch), options.megabytes, options.turns)
    print()
    start_table("ratio", "median", "range")
    for ratio in ratios:
        print_row(*ratio)


if __name__ == "__main__":
    main()
