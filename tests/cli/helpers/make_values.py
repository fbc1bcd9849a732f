"""Makes the inputs of values.bats and scale.bats in the current folder. Usage: make_values.py KIND"""

import csv
import datetime
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image

RANDOM = np.random.default_rng(0)


def write_csv(name: str, **columns: Iterable[Any]) -> None:
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([list(columns), *zip(*columns.values(), strict=True)])


def offsets() -> None:
    """A minute of Unix times, four long codes, and a target far from zero that depends on both."""
    seconds, codes = RANDOM.permutation(200) * 0.25, RANDOM.integers(1, 5, 200)
    times, targets = 1_700_000_000 + seconds, 1e9 + seconds + 10 * codes
    write_csv("events.csv", time=times, code=100_000_000 + codes, y=targets)
    write_csv("one.csv", time=[1_700_000_010.5], code=[100_000_002])
    np.save("codes.npy", np.stack([100_000_000 + codes, 1_700_000_000_000 + 4 * seconds], 1).astype("int64"))
    np.save("frames.npy", np.tile((2_000_000_000 + codes).astype("int32")[:, None, None], (1, 4, 4)))
    np.save("codes-y.npy", targets)
    np.save("codes-classes.npy", codes > 2)


def sales() -> None:
    """A year of days, and the 30 after it."""
    days = np.arange(395)
    dates = np.array([datetime.date(2023, 1, 2) + datetime.timedelta(int(day)) for day in days])
    sold = (200 + 0.3 * days + np.array([-30, -20, -10, 0, 20, 60, -20])[days % 7] + RANDOM.normal(0, 3, 395)).round(1)
    write_csv("past.csv", date=dates[:365], sales=sold[:365])
    write_csv("next.csv", date=dates[365:], sales=sold[365:])


def pixels() -> None:
    """The same pictures, whose class is their brighter half, on five scales and as files."""
    labels = np.arange(40) % 2
    images = RANDOM.integers(0, 156, (40, 8, 8))
    images[labels == 0, :4] += 100
    images[labels == 1, 4:] += 100
    np.save("classes.npy", labels)
    np.save("bytes.npy", images.astype("uint8"))
    np.save("words.npy", (images * 257).astype("uint16"))
    np.save("floats.npy", (images / 255).astype("float32"))
    np.save("counts.npy", (images * 40).astype("uint16"))
    np.save("centred.npy", (images / 127.5 - 1).astype("float32"))
    for i, image in enumerate(images):
        Image.fromarray(image.astype("uint8")).save(f"{i:02}.png")
    write_csv("files.csv", path=[f"{i:02}.png" for i in range(40)], label=labels)


def houses() -> None:
    def write(name: str, rows: int, change: Callable[[dict[str, Any]], Any] = dict) -> None:
        columns = {
            "income": RANDOM.uniform(0.5, 15, rows).round(3),
            "debt": RANDOM.lognormal(0, 3, rows),
            "pool": (np.arange(rows) % 200 == 7) * 40.5,
            "visit": 1e6 + RANDOM.uniform(0, 1000, rows).round(1),
        }
        columns["price"] = columns["income"] * 2 + RANDOM.normal(0, 0.1, rows)
        change(columns)
        write_csv(name, **columns)

    write("houses.csv", 1000)
    write("dollars.csv", 50, lambda columns: columns.update(income=columns["income"] * 10_000))
    write("millions.csv", 50, lambda columns: columns.update(income=columns["income"] / 100))
    write("cents.csv", 50, lambda columns: columns.update(price=columns["price"] * 100))
    write("drift.csv", 50, lambda columns: columns.update(income=columns["income"] * 3, visit=columns["visit"] + 1e5))
    write("pools.csv", 50, lambda columns: columns["pool"].fill(40.5))
    write("odd.csv", 50, lambda columns: columns["income"].put(2, 87_000))
    write("alone.csv", 1, lambda columns: columns["income"].put(0, 87_000))


if __name__ == "__main__":
    {"offsets": offsets, "sales": sales, "pixels": pixels, "houses": houses}[sys.argv[1]]()
