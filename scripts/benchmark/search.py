"""Sets sweep's Bayesian search beside its random search and Optuna's TPE, with that one's defaults.

A cell has the best value of a search, as the mean over the seeds, with its standard error. Each search takes one trial
at a time. For the test functions, `sweep` runs objectives.py in the place of `train`. The training problem is the
validation loss of mlp:64 after two epochs on 8,000 images of Fashion-MNIST, over five options. It takes ten minutes.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import optuna

from harness import CORES, add_fashion_option, convoy, print_row, run, shard_fashion, start_table
from objectives import FUNCTIONS
from tiny import parse_options

TRAINING = "training"


@dataclass(frozen=True)
class Problem:
    sweep: Path
    params: Sequence[str]
    train: Sequence[object]
    objective: Callable[[optuna.Trial], float]


def function_problem(name: str, folder: Path) -> Problem:
    function, bounds = FUNCTIONS[name]
    # sweep runs the train that is beside it.
    shutil.copy(Path(os.environ["CONVOY_BIN"]) / "sweep", folder)
    (folder / "train").write_text(f"#!{sys.executable} -IS\n{Path(__file__).with_name('objectives.py').read_text()}")
    (folder / "train").chmod(0o755)
    return Problem(
        folder / "sweep",
        [f"x{axis}={low}..{high}" for axis, (low, high) in enumerate(bounds)],
        ["--model", name],
        lambda trial: function([trial.suggest_float(f"x{axis}", *ends) for axis, ends in enumerate(bounds)]),
    )


def training_problem(source: Path, folder: Path) -> Problem:
    shard_fashion(source, "t10k", "--split", "train=0.8,val=0.2", "-o", folder)
    train = ("--data", folder / "train", "--val", folder / "val", "--model", "mlp:64", "--epochs", 2, "--keep", 0)
    train_here = (*train, "--device", "cpu", "--threads", 1)
    optimizers = ("sgd", "adam", "adamw")

    def objective(trial: optuna.Trial) -> float:
        trial.suggest_float("lr", 1e-5, 1, log=True)
        trial.suggest_float("weight-decay", 1e-6, 0.1, log=True)
        trial.suggest_float("momentum", 0, 0.99)
        trial.suggest_int("batch-size", 16, 512, log=True)
        trial.suggest_categorical("optimizer", optimizers)
        flags = (f"--{name}={value}" for name, value in trial.params.items())
        with tempfile.TemporaryDirectory() as scratch:
            try:
                return float(convoy("train", *train_here, *flags, "-o", scratch)["best"]["score"])
            except subprocess.CalledProcessError:
                return float("inf")  # it diverged; Optuna would learn nothing from a failure

    ranges = ("lr=1e-5..1:log", "weight-decay=1e-6..0.1:log", "momentum=0..0.99", "batch-size=16..512:log")
    params = (*ranges, *(f"optimizer={name}" for name in optimizers))
    return Problem(Path(os.environ["CONVOY_BIN"]) / "sweep", params, train_here, objective)


def by_sweep(search: str, problem: Problem, trials: int, seed: int) -> float:
    options = ("--search", search, "--trials", trials, "--seed", seed, "--parallel", 1, "--json", "--quiet")
    params = (f"--param={param}" for param in problem.params)
    with tempfile.TemporaryDirectory() as scratch:
        return float(
            run(problem.sweep, "-o", scratch, *options, *params, "--", "train", *problem.train)["best"]["value"]
        )


def by_optuna(problem: Problem, trials: int, seed: int) -> float:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(problem.objective, trials)
    return float(study.best_value)


def mean_and_error(values: Sequence[float]) -> str:
    return f"{statistics.mean(values):#.4g} ± {statistics.stdev(values) / len(values) ** 0.5:#.2g}"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench search", description=__doc__)
    add_fashion_option(parser)
    parser.add_argument("--problem", action="append", choices=(*FUNCTIONS, TRAINING), help="may be repeated")
    parser.add_argument("--seeds", type=int, default=20, help="searches of each kind (default: 20)")
    parser.add_argument("--trials", type=int, default=40, help="of each search (default: 40)")
    options = parse_options(parser, tiny="--problem Branin --problem training --seeds 2 --trials 2")

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    start_table("problem", "params", "`bayes`", "`random`", "Optuna's TPE", peer=f"Optuna {optuna.__version__}")
    for name in options.problem or (*FUNCTIONS, TRAINING):
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(CORES)) as pool:
            folder = Path(scratch)
            problem = training_problem(options.data, folder) if name == TRAINING else function_problem(name, folder)
            cells = [
                mean_and_error(list(pool.map(partial(side, problem, options.trials), range(options.seeds))))
                for side in (partial(by_sweep, "bayes"), partial(by_sweep, "random"), by_optuna)
            ]
            print_row(name, len({param.split("=")[0] for param in problem.params}), *cells)


if __name__ == "__main__":
    main()
