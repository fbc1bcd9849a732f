"""Times training resnet18 from JPEG shards with augmentation beside training it from arrays, and prints the ratio.

The photos are those of photos.py, sharded with `--resize 256`. The arrays are the same photos as bytes, already cut to
224x224, and are not augmented. Each side is one process on all the cores, which its loader shares. They take turns.
The arrays are too large to be kept in memory, so they come from the page cache in every epoch.
"""

import argparse
import tempfile
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from convoy_side import Training, shard_arrays
from harness import CORES, ONE_PROCESS, convoy, median_rate, print_row, ratio_and_range, start_table, take_turns
from photos import CLASSES, SIDE, write_photos
from tiny import parse_options, sized

CROP = sized(224, tiny=32)
NETWORK = ("--model", "resnet18", "--batch-size", 32, "--optimizer", "sgd", "--normalize", "imagenet")
AUGMENTATION = "resized-crop,hflip"


def centre_of(path: Path) -> Any:
    with Image.open(path) as photo:
        photo.draft("RGB", (SIDE, SIDE))
        return np.asarray(ImageOps.fit(ImageOps.exif_transpose(photo), (CROP, CROP))).transpose(2, 0, 1)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench jpeg", description=__doc__)
    parser.add_argument("--photos", type=int, default=1024, help="how many (default: 1024)")
    parser.add_argument("--seconds", type=float, default=10, help="least length of each run (default: 10)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    options = parse_options(parser, tiny="--photos 8 --seconds 0.01 --turns 1")

    with tempfile.TemporaryDirectory() as scratch:
        photos, shards = Path(scratch, "photos"), Path(scratch, "jpegs")
        with Pool(len(CORES)) as pool:
            pixels = np.stack(pool.map(centre_of, write_photos(photos, options.photos, pool)))
        convoy("shard", photos, "--resize", SIDE, "-o", shards)
        kilobytes = sum(file.stat().st_size for file in shards.glob("*.shard")) / options.photos / 1000
        jpegs = Training(shards, (*NETWORK, "--image-size", CROP, "--augment", AUGMENTATION))
        arrays = Training(shard_arrays(pixels, np.arange(options.photos) % CLASSES, Path(scratch, "arrays")), NETWORK)
        steps = arrays.steps_in(options.seconds)
        from_jpegs, from_arrays = take_turns(
            options.turns, lambda: jpegs.rate(ONE_PROCESS, steps), lambda: arrays.rate(ONE_PROCESS, steps)
        )
    start_table("resnet18", "from JPEGs, samples/s", "from arrays, samples/s", "ratio", "range")
    rates = median_rate(from_jpegs), median_rate(from_arrays)
    print_row(f"{kilobytes:.0f} kB a JPEG, {AUGMENTATION}", *rates, *ratio_and_range(from_jpegs, from_arrays))


if __name__ == "__main__":
    main()
