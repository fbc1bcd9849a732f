"""Times training with and without --reproducible, in turns, and prints what the flag costs."""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from training import Contest, processor_name, shard_workload

IMAGES = "cnn"  # the workload whose data all the models take
MODELS = ("cnn", "resnet20")
BATCH_SIZE = 64
TRIAL_STEPS = 10


def samples_per_second(contest: Contest, model: str, folder: Path, steps: int, *flags: str) -> float:
    result = contest.run(
        "convoy", "train", "--data", folder / IMAGES, "--model", model, "--batch-size", BATCH_SIZE, "--steps", steps,
        "--device", "cpu", "--keep", 0, "-o", folder / "run", "--force", "--json", "--quiet", *flags,
    )  # fmt: skip
    return float(result["samples_per_second"])


def table_row(contest: Contest, model: str, folder: Path, seconds: float, turns: int) -> list[str]:
    steps = max(TRIAL_STEPS, round(seconds * samples_per_second(contest, model, folder, TRIAL_STEPS) / BATCH_SIZE))
    pairs = [
        [samples_per_second(contest, model, folder, steps, *flags) for flags in ([], ["--reproducible"])]
        for _ in range(turns)
    ]
    costs = [plain / reproducible - 1 for plain, reproducible in pairs]
    return [
        model,
        f"{contest.ranks} x {contest.threads}",
        *(f"{statistics.median(side):,.0f}" for side in zip(*pairs)),
        f"{statistics.median(costs):+.0%}",
        f"{min(costs):+.0%} to {max(costs):+.0%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench reproducible", description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="length of each run (default: 2)")
    parser.add_argument("--turns", type=int, default=7, help="runs of each side (default: 7)")
    options = parser.parse_args()

    cores = len(os.sched_getaffinity(0))
    print(f"{processor_name()}, {cores} cores\n")
    print("| model | ranks x threads | samples/s | with the flag | extra time | range |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        shard_workload(IMAGES, Path(scratch))
        for model in MODELS:
            for ranks in (1, 2):
                contest = Contest(IMAGES, ranks, max(1, cores // ranks))
                cells = table_row(contest, model, Path(scratch), options.seconds, options.turns)
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
