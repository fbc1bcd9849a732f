"""merge-weights gives what PyTorch gives, in files that PyTorch takes."""

import subprocess
import sys
from collections import OrderedDict

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import swa_utils

from tools import ToolTest

FLOATS = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}
QUANTISED = [
    torch.float8_e4m3fn, torch.float8_e4m3fnuz, torch.float8_e5m2, torch.float8_e5m2fnuz, torch.float8_e8m0fnu,
    torch.float4_e2m1fn_x2,
]  # fmt: skip

TWO_NORMS = """
layer { name: "a" conv { channels: 6 kernel: 3 } }
layer { name: "b" batch_norm {} }
layer { relu {} }
layer { flatten {} }
layer { name: "c" dense { outputs: 5 } }
layer { name: "d" batch_norm {} }
layer { name: "e" dense {} }
"""


def two_norms():
    layers = OrderedDict(
        a=nn.Conv2d(3, 6, 3), b=nn.BatchNorm2d(6), relu=nn.ReLU(), flatten=nn.Flatten(), c=nn.Linear(6 * 6 * 6, 5),
        d=nn.BatchNorm1d(5), e=nn.Linear(5, 2),
    )  # fmt: skip
    return nn.Sequential(layers)


class MergingTest(ToolTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def save(self, states):
        names = [f"{number}.safetensors" for number in range(len(states))]
        for name, state in zip(names, states):
            save_file(state, self.folder / name)
        return names

    def merge(self, states, *options):
        self.convoy("merge-weights", *self.save(states), *options, "-o", "merged.safetensors", "--force")
        return load_file(self.folder / "merged.safetensors")

    def refusal(self, *inputs):
        command = ["convoy", "merge-weights", *inputs, "-o", "refused.safetensors"]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60)
        self.assertEqual(result.returncode, 1)
        return result.stderr

    def test_the_moving_average_is_that_of_averaged_model(self):
        networks = [nn.Linear(30, 20).double() for _ in range(5)]
        average = swa_utils.AveragedModel(networks[0], multi_avg_fn=swa_utils.get_ema_multi_avg_fn(0.7))
        for network in networks:
            average.update_parameters(network)
        merged = self.merge([network.state_dict() for network in networks], "--ema", 0.7)
        torch.testing.assert_close(merged, average.module.state_dict(), rtol=0, atol=1e-15)

    def test_recomputed_statistics_are_those_of_update_bn(self):
        (self.folder / "net.txtpb").write_text(TWO_NORMS)
        inputs = 1 + 2 * torch.randn(32, 3, 8, 8)  # one group, so that the order of the samples does not matter
        self.shard("data", inputs.numpy(), torch.arange(32).numpy() % 2)
        self.convoy("train", "--data", "data", "--model", "net.txtpb", "--normalize", "none", "--lr", 0.05, "-o", "run")
        network = two_norms()
        average = swa_utils.AveragedModel(network)
        for path in sorted(self.folder.glob("run/epoch-*"))[-3:]:
            network.load_state_dict(load_file(path))
            average.update_parameters(network)
        swa_utils.update_bn([inputs], average)
        self.convoy("merge-weights", "run", "--last", 3, "--recompute-bn", "data", "-o", "merged.safetensors")
        torch.testing.assert_close(load_file(self.folder / "merged.safetensors"), average.module.state_dict())

    def test_conversions_round_as_pytorch_does(self):
        values = torch.randn(200_000) * 10 ** torch.empty(200_000).uniform_(-9, 3.5)
        for source in FLOATS.values():
            for name, target in FLOATS.items():
                merged = self.merge([{"w": values.to(source)}] * 3, "--dtype", name)
                torch.testing.assert_close(merged["w"], values.to(source).to(target), rtol=0, atol=0)

    def test_every_type_is_averaged_or_copied(self):
        def state():
            averaged = [*FLOATS.values(), torch.float64, torch.complex64]
            tensors = {str(dtype): torch.randint(-30, 30, (3, 5)).to(dtype) for dtype in averaged}
            tensors["torch.complex64"] *= 1 + 2j
            return tensors | {"scalar": torch.tensor(2.0), "empty": torch.ones(0, 3)}

        integers = [getattr(torch, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
        copied = {str(dtype): torch.arange(24, dtype=torch.uint8).view(dtype) for dtype in integers + QUANTISED}
        copied["mask"] = torch.tensor([True, False])
        one, other = state(), state()
        merged = self.merge([one | copied, other | copied])
        for name, tensor in copied.items():
            self.assertEqual(merged[name].dtype, tensor.dtype)
            self.assertTrue(torch.equal(merged.pop(name).view(torch.uint8), tensor.view(torch.uint8)), name)
        torch.testing.assert_close(merged, {name: (one[name] + other[name]) / 2 for name in one}, rtol=0, atol=0)

    def test_quantised_floats_that_differ_are_refused(self):
        inputs = self.save([{"w": torch.randn(8).to(torch.float8_e4m3fn)} for _ in range(2)])
        self.assertIn("float8_e4m3fn cannot be averaged", self.refusal(*inputs))

    def test_wrapped_networks_merge_into_the_bare_one(self):
        network = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))
        wrapped = [nn.DataParallel(network), torch.compile(network), network]
        torch.testing.assert_close(self.merge([each.state_dict() for each in wrapped]), network.state_dict())

    def test_the_line_that_converts_a_pickle_works(self):
        weight = torch.randn(3, 4)
        state = {"tied": weight, "also": weight, "turned": weight.T}
        for checkpoint in state, {"epoch": 3, "state_dict": state}:
            torch.save(checkpoint, self.folder / 'a "b".pt')
            line = self.refusal('a "b".pt').partition("in Python: ")[2]
            subprocess.run([sys.executable, "-c", line], cwd=self.folder, check=True)
            torch.testing.assert_close(load_file(self.folder / 'a "b".safetensors'), state)
            (self.folder / 'a "b".safetensors').unlink()

    def test_a_pickle_of_the_old_format_gets_a_line_that_runs_none_of_its_code(self):
        """Newer PyTorch then refuses it, and says what to do with a file that one trusts."""
        torch.save({"weight": torch.randn(3)}, self.folder / "old.pt", _use_new_zipfile_serialization=False)
        self.assertIn('torch.load("old.pt", map_location="cpu", weights_only=True)', self.refusal("old.pt"))
