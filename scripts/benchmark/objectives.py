"""Standard functions to minimise, less their least value. As a program, it stands in for `train` in a sweep of one."""

import json
import math
import os
import sys
from collections.abc import Callable, Sequence

Point = Sequence[float]

HARTMANN_HEIGHTS = (1.0, 1.2, 3.0, 3.2)
HARTMANN_SHARPNESS = (
    (10, 3, 17, 3.5, 1.7, 8),
    (0.05, 10, 17, 0.1, 8, 14),
    (3, 3.5, 1.7, 10, 17, 8),
    (17, 8, 0.05, 10, 0.1, 14),
)
HARTMANN_CENTRES = (
    (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886),
    (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991),
    (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650),
    (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381),
)


def branin(x: Point) -> float:
    valley = x[1] - 5.1 * (x[0] / (2 * math.pi)) ** 2 + 5 * x[0] / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10 - 0.397887


def hartmann(x: Point) -> float:
    return 3.32237 - sum(
        height * math.exp(-sum(sharp * (value - middle) ** 2 for sharp, value, middle in zip(sharpness, x, centre)))
        for height, sharpness, centre in zip(HARTMANN_HEIGHTS, HARTMANN_SHARPNESS, HARTMANN_CENTRES)
    )


def rosenbrock(x: Point) -> float:
    return sum(100 * (second - first**2) ** 2 + (1 - first) ** 2 for first, second in zip(x, x[1:]))


def ackley(x: Point) -> float:
    radius = math.sqrt(sum(value**2 for value in x) / len(x))
    ripple = sum(math.cos(2 * math.pi * value) for value in x) / len(x)
    return 20 - 20 * math.exp(-0.2 * radius) + math.e - math.exp(ripple)


def rastrigin(x: Point) -> float:
    return sum(10 + value**2 - 10 * math.cos(2 * math.pi * value) for value in x)


FUNCTIONS: dict[str, tuple[Callable[[Point], float], list[tuple[float, float]]]] = {
    "Branin": (branin, [(-5, 10), (0, 15)]),
    "Hartmann": (hartmann, [(0, 1)] * 6),
    "Rosenbrock": (rosenbrock, [(-2.048, 2.048)] * 4),
    "Ackley": (ackley, [(-32.768, 32.768)] * 5),
    "Rastrigin": (rastrigin, [(-5.12, 5.12)] * 3),
}


def play_train(arguments: list[str]) -> None:
    if "--list-options" in arguments:
        print("\n".join(["--model\tNAME", *(f"--x{axis}\tX" for axis in range(9))]))
    elif "--dry-run" in arguments:
        print(json.dumps({"monitor": "loss"}))
    else:
        function, _ = FUNCTIONS[arguments[arguments.index("--model") + 1]]
        loss = function([float(word.split("=")[1]) for word in arguments if word.startswith("--x")])
        with open(os.path.join(arguments[arguments.index("-o") + 1], "metrics.jsonl"), "w") as metrics:
            json.dump({"step": 1, "epoch": 1, "seconds": 0, "lr": 0, "loss": loss, "val": {"loss": loss}}, metrics)


if __name__ == "__main__":
    play_train(sys.argv[1:])
