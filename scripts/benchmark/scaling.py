"""Shards a CSV file and trains a small model on it, at one size and at ten times that, and prints time and memory."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Cost, cost_of
from tiny import parse_options

TABLES = Path(__file__).with_name("tables.py")
COMMANDS = {
    "shard": "shard table.csv --label label --split train=0.9,val=0.1 -o data",
    "train": "train --data data/train --val data/val --model mlp:16 --batch-size 1024 --epochs 1 -o run",
}


def measure_all(megabytes: float) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        subprocess.run([sys.executable, TABLES, "--megabytes", str(megabytes), "--write", table], check=True)
        return {
            tool: cost_of("convoy", *arguments.split(), "--quiet", folder=Path(folder))
            for tool, arguments in COMMANDS.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench scaling", description=__doc__)
    parser.add_argument("--megabytes", type=float, default=300, help="the smaller size (default: 300)")
    megabytes = parse_options(parser, tiny="--megabytes 0.2").megabytes

    small, large = measure_all(megabytes), measure_all(10 * megabytes)
    print(f"| tool | {megabytes:,.0f} MB of CSV | {10 * megabytes:,.0f} MB | ratio of times |\n|---|---|---|---|")
    for tool in COMMANDS:
        cells = [f"{seconds:.1f} s, {peak:,.0f} MB" for seconds, peak, _ in (small[tool], large[tool])]
        print(f"| {tool} | {' | '.join(cells)} | {large[tool].seconds / small[tool].seconds:.1f} |")


if __name__ == "__main__":
    main()
