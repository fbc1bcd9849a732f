"""Running convoy's tools from a test, in a folder of the test's own."""

import contextlib
import gzip
import io
import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

MANUAL = Path(__file__).resolve().parents[2] / "man"
FASHION = Path("/usr/share/datasets/fashion-mnist")


def fashion_mnist(split):
    """The images and labels of "train" or "t10k"."""
    if not FASHION.exists():
        raise unittest.SkipTest("Debian's dataset-fashion-mnist is not installed")

    def read(name, offset):
        return np.frombuffer(gzip.decompress((FASHION / f"{split}-{name}-ubyte.gz").read_bytes()), np.uint8, -1, offset)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def slow(test):
    """Marks a test, or a class of tests, that `scripts/test-pytorch --quick` and CI leave out."""
    test.is_slow = True
    return test


class ToolTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def convoy(self, *arguments, ranks=1):
        launcher = ["mpirun", "-np", str(ranks), "--oversubscribe"] if ranks > 1 else []
        command = [*launcher, "convoy", *map(str, arguments), "--json", "--quiet"]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def run_example(self, page, index):
        """Runs one of a page's Python blocks in the folder, and returns its variables."""
        block = re.findall(r"^```python\n(.*?)^```", (MANUAL / page).read_text(), re.DOTALL | re.MULTILINE)[index]
        names = {}
        with contextlib.chdir(self.folder), contextlib.redirect_stdout(io.StringIO()):
            exec(block, names)
        return names

    def shard_arrays(self, name, inputs, *options, **others):
        """Each of `inputs` becomes the input of its name. `options` may name the arrays of `others`."""
        np.savez(self.folder / "arrays.npz", **inputs, **others)
        arrays = [word for key in inputs for word in ("--array", key)]
        self.convoy("shard", "arrays.npz", *arrays, *options, "--no-shuffle", "-o", name, "--force")

    def raw_outputs(self, model, *options):
        self.convoy("eval", model, *options, "--npy", "outputs.npy", "--force")
        return np.load(self.folder / "outputs.npy")

    def shard(self, name, inputs, targets):
        """Keeps the order, so that PyTorch can take the same batches."""
        np.save(self.folder / "inputs.npy", inputs)
        np.save(self.folder / "targets.npy", targets)
        option = "--regress-file" if np.asarray(targets).dtype.kind == "f" else "--label-file"
        self.convoy("shard", "inputs.npy", option, "targets.npy", "--no-shuffle", "-o", name, "--force")
