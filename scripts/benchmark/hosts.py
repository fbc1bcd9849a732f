"""Two test hosts on this machine, with a core each, joined by a link of a given rate. It needs root."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import run, two_cores

RIG = Path(__file__).parents[2] / "tests/rigs/with-hosts"
LINKS = ("100mbit", "1gbit", "none")
BYTES_PER_SECOND = {"100mbit": 12.5e6, "1gbit": 125e6}


def link_name(link: str) -> str:
    return {"100mbit": "100 Mbit/s", "1gbit": "1 Gbit/s", "none": "unshaped"}[link]


def on_two_hosts(link: str, *command: object) -> dict[str, Any]:
    # The variables are for PyTorch.
    first, second = (
        ["-np", 1, "taskset", "--cpu-list", core, "env", "MASTER_ADDR=host1", "GLOO_SOCKET_IFNAME=eth0", *command]
        for core in two_cores()
    )
    return run(RIG, 2, link, "mpirun", *first, ":", *second)


def on_one_host(*command: object) -> dict[str, Any]:
    return run("taskset", "--cpu-list", two_cores()[0], *command)


@contextmanager
def second_host_at_half_speed() -> Iterator[None]:
    """Another program takes half of its core."""
    with subprocess.Popen(["taskset", "--cpu-list", str(two_cores()[1]), "sh", "-c", "while :; do :; done"]) as rival:
        try:
            yield
        finally:
            rival.kill()
