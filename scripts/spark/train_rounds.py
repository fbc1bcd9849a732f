"""Trains in parts on Apache Spark: a partition for each part, and `merge-weights` at the driver after each round.

    spark-submit train_rounds.py --parts 8 --rounds 20 -o run -- --data /shared/data --model cnn --epochs 20

What follows -- goes to `convoy train`. Every executor needs convoy, and the data at that path. Models travel through
Spark, which also tries a failed part again. The same command goes on after the last round that was averaged.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark import SparkContext, TaskContext

MODEL = "model.safetensors"


def train_part(options: argparse.Namespace, number: int, average: bytes | None, part: int) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        start, run = Path(scratch, "start.safetensors"), Path(scratch, "run")
        command = [options.convoy, "train", "--threads", str(TaskContext.get().cpus()), *options.train, "-o", str(run)]
        command += ["--part", f"{part}/{options.parts}", "--round", f"{number}/{options.rounds}", "--keep", "0"]
        if average is not None:
            start.write_bytes(average)
            command += ["--init", str(start)]
        result = subprocess.run([*command, "--quiet"], capture_output=True, text=True, errors="replace")
        if result.returncode != 0:
            raise RuntimeError(f"part {part} of round {number} ended with status {result.returncode}: {result.stderr}")
        return (run / MODEL).read_bytes()


def train_round(spark: SparkContext, options: argparse.Namespace, number: int, start: Path, average: Path) -> None:
    weights = spark.broadcast(start.read_bytes() if number > 1 else None)
    parts = spark.parallelize(range(1, options.parts + 1), options.parts)
    models = parts.map(lambda part: train_part(options, number, weights.value, part)).collect()
    weights.destroy()
    with tempfile.TemporaryDirectory(dir=options.output) as scratch:
        files = [Path(scratch, f"part-{part}.safetensors") for part in range(len(models))]
        for file, model in zip(files, models):
            file.write_bytes(model)
        run_convoy(options, "merge-weights", *files, "-o", average)


def run_convoy(options: argparse.Namespace, *arguments: object) -> None:
    """It ends the program as convoy ends, if that fails."""
    status = subprocess.run([options.convoy, *map(str, arguments), "--quiet"], stdout=subprocess.DEVNULL).returncode
    if status != 0:
        sys.exit(status)


def claim_folder(options: argparse.Namespace) -> None:
    record = options.output / "spark-rounds.json"
    plan = json.dumps({"parts": options.parts, "rounds": options.rounds, "arguments": options.train})
    is_ours = record.read_text() == plan if record.exists() else not any(options.output.glob("*.safetensors"))
    if not is_ours:
        sys.exit(f"{options.output} holds another run; give its options again, or choose another folder with -o")
    options.output.mkdir(parents=True, exist_ok=True)
    if not record.exists():
        record.write_text(plan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", type=int, required=True, help="independent runs of train in each round")
    parser.add_argument("--rounds", type=int, required=True, help="times that they are averaged")
    parser.add_argument("-o", "--output", type=Path, required=True, help="folder to write, at the driver")
    parser.add_argument("--convoy", default=shutil.which("convoy"), help="its path on every host (default: as here)")
    parser.add_argument("train", nargs="+", help="options of train, after --")
    options = parser.parse_args()
    if options.convoy is None:
        parser.error("convoy is not on PATH; name it with --convoy")
    last_part = f"{options.parts}/{options.parts}"
    run_convoy(options, "train", *options.train, "--part", last_part, "--round", f"1/{options.rounds}", "--dry-run")
    claim_folder(options)

    averages = [options.output / f"round-{number:04}.safetensors" for number in range(options.rounds)]
    averages.append(options.output / MODEL)
    done = max((number for number, average in enumerate(averages) if average.exists()), default=0)
    with SparkContext(appName="convoy") as spark:
        for number in range(done + 1, options.rounds + 1):
            train_round(spark, options, number, averages[number - 1], averages[number])
            print(f"round {number}/{options.rounds} is averaged", file=sys.stderr)
    print(averages[-1])


if __name__ == "__main__":
    main()
