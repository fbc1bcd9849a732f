"""ONNX Runtime's side of inference.py. As a script, it times the way from a model's file to one sample's answer.

python inference_peer.py MODEL.onnx SAMPLE.npy THREADS LEVEL
"""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

RUNTIME = f"ONNX Runtime {onnxruntime.__version__}"
LEVELS = "ORT_ENABLE_ALL", "ORT_ENABLE_BASIC"


def open_session(model: Path, threads: int, level: str = LEVELS[0]) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    settings.intra_op_num_threads = threads
    settings.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])


def runtime_rate(model: Path, cores: int, streams: int, batch: Any, seconds: float) -> float:
    """Samples per second, with `streams` batches at once."""
    session = open_session(model, cores // streams)

    def lap() -> float:
        start = time.perf_counter()
        session.run(None, {"input": batch})
        return time.perf_counter() - start

    def stream_rate(_: int) -> float:
        lap()
        laps = [lap()]
        while sum(laps) < seconds:
            laps.append(lap())
        return len(batch) / statistics.median(laps)

    with ThreadPoolExecutor(streams) as pool:
        return sum(pool.map(stream_rate, range(streams)))


def main() -> None:
    model, sample, threads, level = sys.argv[1:]
    start = time.perf_counter(), time.process_time()
    session = open_session(Path(model), int(threads), level)
    session.run(None, {"input": np.load(sample)})
    print(json.dumps({"times": [time.perf_counter() - start[0], time.process_time() - start[1]]}))


if __name__ == "__main__":
    main()
