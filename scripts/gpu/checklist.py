"""Runs checks one after another, whatever becomes of each, and the commands in them."""

import json
import os
import shlex
import subprocess
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SHOWN_LINES = 25
HANG_SECONDS = 180


class Failure(Exception):
    pass


class Skip(Exception):
    """The machine lacks something. What it has, but does not work, is a Failure."""


def require(condition: bool, findings: str) -> str:
    if not condition:
        raise Failure(findings)
    return findings


@dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    seconds: float

    def json(self) -> Any:
        # NCCL and Gloo may write there first.
        return json.loads(self.stdout[self.stdout.index("{") :])


class Checklist:
    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder = folder
        self.counts: Counter[str] = Counter()
        self._start = time.monotonic()
        self._deadline = self._start + seconds

    def check(self, name: str, body: Callable[..., str], *arguments: object) -> None:
        """Calls `body(self, *arguments)`, which returns what it found, or raises."""
        try:
            verdict, findings = "PASS", body(self, *arguments)
        except Skip as reason:
            verdict, findings = "SKIP", str(reason)
        except Failure as failure:
            verdict, findings = "FAIL", str(failure)
        except Exception as error:
            verdict, findings = "FAIL", f"{type(error).__name__}: {error}"
        self.counts[verdict] += 1
        print(verdict + textwrap.indent(f"{name}: {findings}", 6 * " ")[4:], flush=True)

    def summary(self) -> str:
        passed, failed, skipped = (self.counts[verdict] for verdict in ("PASS", "FAIL", "SKIP"))
        return f"{passed} passed, {failed} failed, {skipped} skipped, in {time.monotonic() - self._start:.0f} s"

    def run(self, *command: object, ranks: int = 1, environment: Mapping[str, str] | None = None) -> Finished:
        """Runs it in the scratch folder. Raises Failure, with the end of its output, unless it exits with 0 in time."""
        launcher = ["mpirun", "-np", str(ranks), "--oversubscribe"] * (ranks > 1)
        words = [*launcher, *map(str, command)]
        start = time.monotonic()
        limit = min(HANG_SECONDS, self._deadline - start)
        require(limit > 0, "there was no time left; give more --minutes")
        with subprocess.Popen(
            words, cwd=self.folder, env={**os.environ, **(environment or {})}, text=True, errors="replace",
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        ) as process:  # fmt: skip
            try:
                stdout, stderr = process.communicate(timeout=limit)
                ending = f"exited with {process.returncode}" if process.returncode != 0 else None
            except subprocess.TimeoutExpired:
                stdout, stderr = stop(process)
                ending = f"was stopped after {limit:.0f} s"
        if ending:
            raise Failure(
                "\n".join([f"`{shlex.join(words)}` {ending}", *(stdout + stderr).splitlines()[-SHOWN_LINES:]])
            )
        return Finished(stdout, stderr, time.monotonic() - start)


def stop(process: subprocess.Popen[str]) -> tuple[str, str]:
    """Asks first, so that mpirun ends its ranks. Returns what the process wrote."""
    process.terminate()
    try:
        return process.communicate(timeout=5)
    except subprocess.TimeoutExpired:
        process.kill()
        return "", ""
