"""Puts one run folder through a random history, and checks after each move that no work is lost.

histories.py SEED MOVES, in a folder with the data sets `numbers`, `numbers-val` and `numbers-broken`.
"""

import hashlib
import json
import random
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path

from tensors import read_tensors

RUN = Path("out")
STEPS_IN_EPOCH = 11
RECIPE = ["--data", "numbers", "--val", "numbers-val", "--model", "mlp:8", "--optimizer", "sgd", "--batch-size", "10"]
SAFE_RATE = ["--lr", "0.01"]
STOPPED = 75


def convoy(*arguments, statuses=(0,), prefix=()):
    command = [*prefix, "convoy", *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert ended.returncode in statuses, f"{command} ended with {ended.returncode}:\n{ended.stderr}"
    return ended


def weights_of(model):
    return hashlib.sha256(b"".join(values.tobytes() for values in read_tensors(model).values())).hexdigest()


def loss_of(model, data):
    return json.loads(convoy("eval", model, "--data", data, "--threads", 1, "--json").stdout)["loss"]


def injecting(call, effect, number):
    """A prefix that has strace spoil the system calls of one kind, from the given one on."""
    return ["strace", "-o", "/dev/null", "-e", f"inject=/^{call}:{effect}:when={number}+"]


class History:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.finished = set()  # the weights of every final model that is still owed
        self.best = Path("best-so-far.safetensors")
        self.seen = Counter()
        convoy("train", *RECIPE, "--epochs", 3, "-o", RUN)

    def steps_done(self):
        return json.loads(convoy("inspect", RUN, "--json").stdout)["step"]

    def longer(self):
        return ["--steps", self.steps_done() + self.random.randint(2, 40) * STEPS_IN_EPOCH + self.random.randint(0, 3)]

    def resuming(self, *options):
        saving = self.random.choice(["0.001s", "0.01s", "10m"])
        return ["train", "--resume", "-o", RUN, "--checkpoint-every", saving, *options]

    def forcing(self, *options):
        return ["train", "--force", "-o", RUN, *RECIPE, "--seed", self.random.randrange(100), *options]

    def interrupt(self, arguments, signal_number):
        with subprocess.Popen(
            ["convoy", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as job:
            if self.random.random() < 0.8:
                next((line for line in job.stderr if b"epoch " in line), None)
            time.sleep(self.random.random() / 50)
            job.send_signal(signal_number)
            errors = job.communicate(timeout=120)[1]
        assert job.returncode in (0, STOPPED, -signal_number), errors

    def steer_unless_finished(self, *options):
        """A run with no step left refuses a change that could have no effect."""
        ended = convoy(*self.resuming(*options), statuses=(0, STOPPED, 2))
        assert ended.returncode != 2 or "has finished, and" in ended.stderr, ended.stderr

    # The moves.

    def resume(self):
        ranks = self.random.choice([[], [], ["mpirun", "--oversubscribe", "-np", "2"]])
        rate = [] if (RUN / "model.safetensors").exists() else [*SAFE_RATE, *self.longer()]
        convoy(*self.resuming(*rate), prefix=ranks)

    def extend(self):
        convoy(*self.resuming(*SAFE_RATE, *self.longer()))

    def pause(self):
        convoy(*self.resuming(*SAFE_RATE, *self.longer(), "--time-limit", "0.001s"), statuses=(0, STOPPED))

    def kill(self):
        self.interrupt(self.resuming(*SAFE_RATE, *self.longer()), signal.SIGKILL)

    def kill_in_a_save(self):
        killer = injecting(self.random.choice(["rename", "fsync"]), "signal=KILL", self.random.randint(1, 14))
        convoy(*self.resuming(*SAFE_RATE, *self.longer()), prefix=killer, statuses=(0, -signal.SIGKILL))

    def signal(self):
        stops = [signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU, signal.SIGUSR1]
        self.interrupt(self.resuming(*SAFE_RATE, *self.longer()), self.random.choice(stops))

    def steer(self):
        change = self.random.choice(
            [
                ["--lr", self.random.choice([0.001, 0.03, 0])],
                ["--clip-norm", self.random.choice([0, 0.1, 5])],
                ["--patience", self.random.choice([0, 2, 20])],
                ["--val", self.random.choice(["numbers", "numbers-val"])],
            ]
        )
        options = [*SAFE_RATE, *change, *self.random.choice([[], self.longer()])]
        self.steer_unless_finished(*options)

    def diverge(self):
        options = ["--lr", 1e30, "--clip-norm", 0, "--patience", 0, *self.longer()]
        assert "not finite" in convoy(*self.resuming(*options), statuses=(1,)).stderr

    def fill_the_disk(self):
        full = injecting(self.random.choice(["write", "fsync"]), "error=ENOSPC", self.random.randint(1, 25))
        convoy(*self.resuming(*SAFE_RATE, *self.longer(), "-q"), prefix=full, statuses=(0, 1))

    def damage_a_file(self):
        spare = (RUN / "resume-previous.safetensors").exists() and (RUN / "resume.safetensors").exists()
        file = RUN / self.random.choice(["config.toml", "metrics.jsonl", *["resume.safetensors"] * spare])
        file.write_bytes(file.read_bytes()[: self.random.randrange(max(1, file.stat().st_size // 2))])
        self.extend()

    def force_and_fail(self):
        options, prefix = self.random.choice(
            [
                (["--model", "absent.txtpb"], []),
                (["--lr", 1e30], []),
                (["--epochs", 9, "--schedule", "step:4:1e30"], []),
                (["--epochs", 2, "--val", "numbers-broken"], []),
                (["--epochs", 9, "-q"], injecting("fsync", "error=ENOSPC", self.random.randint(1, 9))),
            ]
        )
        before = {file.name: file.read_bytes() for file in RUN.glob("[!.]*.*")}
        convoy(*self.forcing(*options), prefix=prefix, statuses=(1,))
        assert before == {file.name: file.read_bytes() for file in RUN.glob("[!.]*.*")}

    def force_and_kill(self):
        """The new run may have taken the folder. The old one's final models are owed until the new one finishes."""
        killer = injecting("rename", "signal=KILL", self.random.randint(1, 16))
        convoy(*self.forcing("--steps", 100_000, "--checkpoint-every", "0.001s"), prefix=killer, statuses=(-9,))
        self.check_finished_models()
        convoy("eval", RUN, "--data", "numbers-val")
        self.steer_unless_finished("--time-limit", "0.001s", *SAFE_RATE)
        if any(RUN.glob("replaced-run-*")):
            self.check_finished_models()
            convoy("train", "--resume", "-o", RUN, "--steps", self.steps_done() + STEPS_IN_EPOCH)
            self.forget()

    def force(self):
        convoy(*self.forcing("--epochs", 2))
        self.forget()

    def forget(self):
        assert not any(RUN.glob("replaced-run-*"))
        self.finished.clear()
        self.best.unlink(missing_ok=True)

    # The checks.

    def check_finished_models(self):
        finals = [*RUN.glob("**/model.safetensors"), *RUN.glob("**/finished-*.safetensors")]
        assert self.finished <= {weights_of(model) for model in finals}, "a finished model is gone"
        if (RUN / "model.safetensors").exists():
            self.finished.add(weights_of(RUN / "model.safetensors"))

    def check_best_score(self):
        best = RUN / "best.safetensors"
        if self.best.exists() and weights_of(best) != weights_of(self.best):
            (val,) = tomllib.loads((RUN / "config.toml").read_text())["val"]
            assert loss_of(RUN, val) <= loss_of(self.best, val) * (1 + 1e-6), "the best score has fallen"
            self.seen["better models"] += 1
        shutil.copy(best, self.best)

    def check_run_goes_on(self):
        shutil.rmtree("copy", ignore_errors=True)
        shutil.copytree(RUN, "copy", ignore=shutil.ignore_patterns("failed-run-*"))
        convoy("inspect", "copy", "--verify")
        done = self.steps_done()
        options = ["--steps", done + 2, "--patience", 0, *SAFE_RATE, "--json"]
        assert json.loads(convoy("train", "--resume", "-o", "copy", *options).stdout)["steps"] == done + 2
        steps = [json.loads(line)["step"] for line in Path("copy/metrics.jsonl").read_text().splitlines()]
        assert steps == sorted(steps), "the log mixes two histories"

    def play(self, count):
        common = [self.resume, self.extend, self.pause, self.kill, self.kill_in_a_save, self.signal, self.steer]
        common += [self.diverge, self.fill_the_disk, self.damage_a_file, self.force_and_fail]
        moves = []
        for number in range(count):
            moves = moves or self.random.sample(
                [*common, *common, self.force, self.force_and_kill], 2 * len(common) + 2
            )
            move = moves.pop()
            print(f"move {number + 1}: {move.__name__}", file=sys.stderr)
            move()
            self.seen[move.__name__] += 1
            self.check_finished_models()
            self.check_best_score()
            self.check_run_goes_on()
        print(json.dumps(self.seen))


if __name__ == "__main__":
    History(int(sys.argv[1])).play(int(sys.argv[2]))
