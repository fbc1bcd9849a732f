"""Times `convoy shard --resize 256` beside Pillow on a class folder of photos, and prints the ratios.

Pillow does the same job in a pool of processes on the same cores: it opens each file, turns it upright, converts it,
resizes it with the same filter and saves a JPEG of the same quality. It runs both as is usual and with Image.draft,
which decodes at the smallest fraction of the size that is large enough. convoy's time includes starting it and writing
the shards; Pillow's starts when its pool is ready, and it writes to memory. The sides take turns.
"""

import argparse
import io
import statistics
import tempfile
import time
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np
import PIL
from PIL import Image, ImageOps

from harness import CORES, cost_of
from tiny import parse_options, sized

SIDE = 256
PHOTO_SIZE = (1632, 1224)
DISTINCT_PHOTOS = sized(16, tiny=2)
CLASSES = 4


def make_photo(seed: int) -> bytes:
    """Noise at every scale, stronger at the coarse ones and mostly in brightness, compresses as a photo does."""
    random = np.random.default_rng(seed)
    values = np.full((*PHOTO_SIZE[::-1], 3), 128, np.float32)
    for scale, strength in ((256, 36), (64, 20), (16, 14), (4, 10), (1, 4)):
        shape = (PHOTO_SIZE[1] // scale, PHOTO_SIZE[0] // scale)
        noise = 128 + strength * (random.normal(size=(*shape, 1)) + 0.3 * random.normal(size=(*shape, 3)))
        layer = Image.fromarray(noise.clip(0, 255).astype(np.uint8)).resize(PHOTO_SIZE, Image.Resampling.BICUBIC)
        values += np.asarray(layer, np.float32) - 128
    exif = Image.Exif()
    exif[0x0112] = 6 if seed % 4 == 0 else 1
    file = io.BytesIO()
    Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=90, exif=exif)
    return file.getvalue()


def write_photos(folder: Path, count: int, pool: Pool) -> list[Path]:
    photos = pool.map(make_photo, range(DISTINCT_PHOTOS))
    paths = [folder / f"class-{index % CLASSES}" / f"{index}.jpg" for index in range(count)]
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(photos[index % len(photos)])
    return paths


def shrink(path: Path, draft: bool) -> int:
    with Image.open(path) as stored:
        if draft:
            stored.draft("RGB", (SIDE, SIDE))
        image = ImageOps.exif_transpose(stored).convert("RGB")
    width, height = (SIDE * length // min(image.size) for length in image.size)
    file = io.BytesIO()
    image.resize((width, height), Image.Resampling.BICUBIC).save(file, "JPEG", quality=95, subsampling=0)
    return file.tell()


def time_pillow(paths: list[Path], pool: Pool, draft: bool) -> float:
    start = time.perf_counter()
    pool.map(partial(shrink, draft=draft), paths, chunksize=4)
    return time.perf_counter() - start


def time_convoy(folder: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    cost = cost_of("convoy", "shard", "photos", "--resize", SIDE, "-o", "shards", "--force", "--quiet", folder=folder)
    return cost.seconds, cost.peak_megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=500, help="how many (default: 500)")
    parser.add_argument("--turns", type=int, default=5, help="runs of each side (default: 5)")
    options = parse_options(parser, tiny="--photos 4 --turns 1")

    cores = len(CORES)
    with tempfile.TemporaryDirectory() as scratch, Pool(cores) as pool:
        paths = write_photos(Path(scratch, "photos"), options.photos, pool)
        kilobytes = statistics.mean(path.stat().st_size for path in paths) / 1000
        turns = [
            (*time_convoy(Path(scratch)), time_pillow(paths, pool, False), time_pillow(paths, pool, True))
            for _ in range(options.turns)
        ]
    ours, peaks, plain, drafted = zip(*turns)
    print(f"{len(paths):,} photos of {PHOTO_SIZE[0]}x{PHOTO_SIZE[1]} and {kilobytes:.0f} kB, {cores} cores")
    print(f"convoy: {len(paths) / statistics.median(ours):,.0f} photos/s, peak {max(peaks):.0f} MB")
    for name, theirs in (("", plain), (" with draft", drafted)):
        ratios = [their_time / our_time for our_time, their_time in zip(ours, theirs)]
        print(
            f"Pillow {PIL.__version__}{name}: {len(paths) / statistics.median(theirs):,.0f} photos/s, "
            f"ratio {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        )


if __name__ == "__main__":
    main()
