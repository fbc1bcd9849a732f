"""Shards a CSV file and trains a small model on it, at one size and at ten times that, and prints time and memory."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TABLES = Path(__file__).with_name("tables.py")
COMMANDS = {
    "shard": "shard table.csv --label label --split train=0.9,val=0.1 -o data",
    "train": "train --data data/train --val data/val --model mlp:16 --batch-size 1024 --epochs 1 -o run",
}


def measure(arguments: str, folder: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(["convoy", *arguments.split(), "--quiet"], cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"convoy {arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure_all(megabytes: float) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        subprocess.run([sys.executable, TABLES, "--megabytes", str(megabytes), "--write", table], check=True)
        return {tool: measure(arguments, folder) for tool, arguments in COMMANDS.items()}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench scaling", description=__doc__)
    parser.add_argument("--megabytes", type=float, default=300, help="the smaller size (default: 300)")
    megabytes = parser.parse_args().megabytes

    small, large = measure_all(megabytes), measure_all(10 * megabytes)
    print(f"| tool | {megabytes:,.0f} MB of CSV | {10 * megabytes:,.0f} MB | ratio of times |\n|---|---|---|---|")
    for tool in COMMANDS:
        cells = [f"{seconds:.1f} s, {peak:,.0f} MB" for seconds, peak in (small[tool], large[tool])]
        print(f"| {tool} | {' | '.join(cells)} | {large[tool][0] / small[tool][0]:.1f} |")


if __name__ == "__main__":
    main()
