"""The made-up detector events of workloads.py, as coordinate lists, so that thousands of them are quick to make."""

from pathlib import Path
from typing import Any

import numpy as np

from harness import convoy
from workloads import EVENT_SIDE as SIDE


def tracks(random: Any, count: int) -> Any:
    """The pixels of so many straight tracks from one vertex, three wide, as row * SIDE + column."""
    vertex = SIDE * (0.3 + 0.4 * random.random(2))
    pixels = []
    for _ in range(count):
        angle, length = 6.2832 * random.random(), int(SIDE * (0.1 + 0.4 * random.random()))
        path = vertex + np.arange(length)[:, None] * np.array([np.cos(angle), np.sin(angle)])
        starts = path.astype(int).clip(0, SIDE - 3) @ np.array([SIDE, 1])
        pixels += [starts + offset for offset in (0, 1, 2, SIDE, 2 * SIDE)]
    return np.unique(np.concatenate(pixels))


def crowded(random: Any, share: float, is_noise: bool) -> Any:
    """That share of the pixels: of more and more tracks, or each by chance."""
    lit = random.random(SIDE * SIDE, "float32") < share if is_noise or share == 1 else np.zeros(SIDE * SIDE, bool)
    while not is_noise and lit.mean() < share:
        lit[tracks(random, max(1, round(share * 200)))] = True
    return np.flatnonzero(lit)


def shard_events(events: list[Any], data: Path) -> Path:
    """Event k has the class k % 5."""
    pixels = np.concatenate(events)
    numbers = np.repeat(np.arange(len(events), dtype="int32"), [len(event) for event in events])
    values = 0.5 + np.random.default_rng(0).random(len(pixels), "float32")
    file = data.with_suffix(".npz")
    rows, columns = (part.astype("int16") for part in np.divmod(pixels, SIDE))
    np.savez(file, event=numbers, row=rows, column=columns, value=values, tracks=1 + np.arange(len(events)) % 5)
    convoy("shard", file, "--coordinates", SIDE, "--label", "tracks", "-o", data)
    file.unlink()
    return data


def shard_counted_tracks(count: int, seed: int, data: Path) -> Path:
    random = np.random.default_rng(seed)
    return shard_events([tracks(random, 1 + event % 5) for event in range(count)], data)
