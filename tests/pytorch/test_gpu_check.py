"""The benchmark of scripts/gpu-check, rehearsed on the CPU at tiny sizes. Either side may win."""

import sys
from dataclasses import replace
from pathlib import Path

from tools import ToolTest, slow

sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts/gpu"))

import check_speed  # noqa: E402
from checklist import Checklist, Failure  # noqa: E402
from gpus import Gpus  # noqa: E402

TINY = {"device": "cpu", "epochs": 1, "turns": 1, "peer_seconds": 0}


class Rehearsal(ToolTest):
    def findings(self, check, race):
        try:
            return check(Checklist(self.folder, 600), Gpus("none", 0), race)
        except Failure as failure:
            return str(failure)

    def test_the_mlp_is_timed_whole_and_beside_pytorch(self):
        race = replace(check_speed.MLP, samples=200, **TINY)
        self.assertRegex(self.findings(check_speed.mlp_wall_time, race), r"^the whole command takes \d")
        self.assertRegex(self.findings(check_speed.beside_pytorch, race), r"^[\d,]+ samples/s .* a ratio of \d")

    @slow
    def test_resnet50_is_timed_beside_pytorch(self):
        race = replace(check_speed.RESNET50, precision="f32", samples=4, batch_size=2, **TINY)
        self.assertRegex(self.findings(check_speed.beside_pytorch, race), r"^[\d,]+ samples/s .* a ratio of \d")

    def test_pytorch_runs_under_autocast(self):
        race = replace(check_speed.MLP, precision="bf16", **TINY)
        self.assertGreater(race.run_pytorch(Checklist(self.folder, 600)), 0)
