"""Times `convoy eval` of resnet18 beside ONNX Runtime on the same weights and cores, in turns, and prints the ratio.

convoy's rate is that of the samples by which a large data set exceeds a small one, from the times of two whole
commands. That leaves out starting, and includes reading the shards and scoring. ONNX Runtime's is that of its median
batch, ready in memory, with all graph optimisations. It first finds its best batch size, and whether to put all the
cores on each batch or to run one batch on each core.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from convoy_side import Training, shard_arrays
from harness import CORES, ONE_PROCESS, convoy, median_rate, print_row, ratio_and_range, start_table, take_turns
from tiny import parse_options, sized

SHAPE = sized((3, 224, 224), tiny=(3, 32, 32))
CLASSES = 257
FEW_SAMPLES = 64
BATCH_SIZES = sized((1, 2, 4, 8, 16, 32, 64), tiny=(2,))


def shard_images(count: int, data: Path) -> Path:
    pixels = np.random.default_rng(0).integers(256, size=(count, *SHAPE), dtype=np.uint8)
    return shard_arrays(pixels, np.arange(count) % CLASSES, data)


def eval_seconds(model: Path, data: Path) -> float:
    start = time.perf_counter()
    convoy("eval", model, "--data", data, "--device", "cpu", "--threads", len(CORES))
    return time.perf_counter() - start


def runtime_rate(model: Path, streams: int, batch_size: int, seconds: float) -> float:
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    settings.intra_op_num_threads = len(CORES) // streams
    settings.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])
    batch = {"input": 255 * np.random.default_rng(0).random((batch_size, *SHAPE), np.float32)}

    def lap() -> float:
        start = time.perf_counter()
        session.run(["probabilities"], batch)
        return time.perf_counter() - start

    def stream_rate(_: int) -> float:
        lap()
        laps = [lap()]
        while sum(laps) < seconds:
            laps.append(lap())
        return batch_size / statistics.median(laps)

    with ThreadPoolExecutor(streams) as pool:
        return sum(pool.map(stream_rate, range(streams)))


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench inference", description=__doc__)
    parser.add_argument("--samples", type=int, default=1024, help="that convoy's rate is taken over (default: 1024)")
    parser.add_argument("--seconds", type=float, default=4, help="length of ONNX Runtime's runs (default: 4)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    options = parse_options(parser, tiny="--samples 8 --seconds 0 --turns 1")

    with tempfile.TemporaryDirectory() as scratch:
        few = shard_images(FEW_SAMPLES, Path(scratch, "few"))
        many = shard_images(FEW_SAMPLES + options.samples, Path(scratch, "many"))
        training = Training(many, ("--model", "resnet18", "--batch-size", 32, "--optimizer", "sgd"))
        training.run(ONE_PROCESS, 1)
        model, exported = training.run_folder / "model.safetensors", Path(scratch, "resnet18.onnx")
        convoy("export-onnx", model, "-o", exported)
        eval_seconds(model, few)  # A slow first start would make the difference look smaller.
        streams, batch_size = max(
            itertools.product({1, len(CORES)}, BATCH_SIZES),
            key=lambda way: runtime_rate(exported, way[0], way[1], options.seconds / 2),
        )
        ours, theirs = take_turns(
            options.turns,
            lambda: options.samples / (eval_seconds(model, many) - eval_seconds(model, few)),
            lambda: runtime_rate(exported, streams, batch_size, options.seconds),
        )
    peer = f"ONNX Runtime {onnxruntime.__version__}"
    start_table("model", "convoy samples/s", "ONNX Runtime samples/s", "ratio", "range", peer=peer)
    way = f"{streams} x {len(CORES) // streams}, batches of {batch_size}"
    print_row("resnet18", median_rate(ours), f"{median_rate(theirs)} ({way})", *ratio_and_range(ours, theirs))


if __name__ == "__main__":
    main()
