"""Sums and training over two ranks: through NCCL if each can have a GPU, and through MPI on one that they share."""

import os

from checklist import Checklist, Skip, require
from gpus import Gpus
from problems import IMAGES, TABLE, Problem, require_close_to_cpu, train


def need_gpus(gpus: Gpus, ranks: int) -> None:
    if gpus.count < ranks:
        raise Skip("NCCL needs a GPU for each rank, and there is one")


def sums(checks: Checklist, gpus: Gpus, ranks: int) -> str:
    need_gpus(gpus, ranks)
    largest = "128K" if gpus.is_stand_in else "128M"
    command = ["convoy", "allreduce-bench", "--algorithm", "nccl", "-b", 4, "-e", largest, "-f", 32, "--json"]
    results = checks.run(*command, ranks=ranks).json()["results"]
    wrong = sum(result["wrong"] for result in results)
    findings = f"{wrong} wrong values in {len(results)} sizes"
    if ranks > 1 and not gpus.is_stand_in:
        findings += f"; bus bandwidth {results[-1]['busbw_gbytes_s']:.1f} GB/s at {largest}"
    return require(len(results) > 0 and wrong == 0, findings)


def on_two_gpus(checks: Checklist, gpus: Gpus, problem: Problem) -> str:
    need_gpus(gpus, 2)
    run = train(checks, problem, "cuda", ranks=2)
    # Without NCCL it goes through the host, and gets the same result.
    require("joined by NCCL" in run.finished.stderr, f"it did not use NCCL:\n{run.finished.stderr}")
    return require_close_to_cpu(checks, problem, run)


def on_a_shared_gpu(checks: Checklist, gpus: Gpus, problem: Problem) -> str:
    if not gpus.can_be_shared:
        raise Skip("the GPU's compute mode admits one process")
    run = train(checks, problem, "cuda", ranks=2, environment=gpus.only_the_first())
    require("joined by MPI" in run.finished.stderr, f"it did not use MPI:\n{run.finished.stderr}")
    return require_close_to_cpu(checks, problem, run)


def run(checks: Checklist, gpus: Gpus) -> None:
    # All ranks are on this host, which may have no other interface.
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    checks.check("NCCL sums on one rank", sums, gpus, 1)
    checks.check("NCCL sums on two ranks", sums, gpus, 2)
    for problem in (TABLE, IMAGES):
        checks.check(f"{problem.name} on two GPUs, through NCCL", on_two_gpus, gpus, problem)
        checks.check(f"{problem.name} on two ranks that share a GPU, through MPI", on_a_shared_gpu, gpus, problem)
