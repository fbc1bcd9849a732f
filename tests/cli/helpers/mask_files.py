"""Makes images with masks of every kind, and checks convoy's classes against what Pillow reads."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageDraw, ImageFilter

from pixels import convoy

RANDOM = np.random.default_rng(0)
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0], [255, 255, 255]], "u1")


def regions(count, size=(37, 51)):
    """A label map of `count` cells."""
    centres = RANDOM.random((count, 2)) * size
    return np.linalg.norm(np.indices(size).transpose(1, 2, 0)[:, :, None] - centres, axis=-1).argmin(-1).astype("u1")


def noise(size=(37, 51)):
    return Image.fromarray(RANDOM.integers(256, size=size, dtype="u1"))


def save(image, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)


def indexed(labels, colours=COLOURS):
    image = Image.fromarray(labels, "P")
    image.putpalette(colours.tobytes())
    return image


def counts(values):
    return {str(value): int(count) for value, count in zip(*np.unique(values, return_counts=True))}


def described(images, masks, *options):
    convoy("shard", images, "--masks", masks, "--no-shuffle", "--force", "-o", "set", *options)
    return json.loads(convoy("inspect", "set", "--verify", "--json"))


def shard_bytes(*words):
    described(*words)
    return next(Path("set").glob("*.shard")).read_bytes()


def make_images(*paths):
    for path in paths:
        save(noise((4, 6)), path)


def make_masks(*specs):
    """PATH=VALUE is a mask of 0, with 6 pixels of VALUE."""
    for path, value in (spec.split("=") for spec in specs):
        save(np.pad(np.full((2, 3), int(value), "u1"), ((0, 2), (0, 3))), path)


def check_kinds():
    labels = regions(4)
    binary, grey, deep = labels > 1, labels * 85, labels.astype("u2") * 1000
    opaque = np.full_like(labels, 255)
    names = np.array([f"#{bytes(colour).hex()}" for colour in COLOURS])
    all_formats = ("png", "tif", "bmp")
    save(noise(), "scans/a.jpg")
    for number, (mask, wanted, suffixes, options) in enumerate(
        (
            (grey, grey, (*all_formats, "webp"), {"lossless": True}),
            (binary.astype("u1"), binary * 1, all_formats, {}),
            (binary, binary * 1, all_formats, {}),
            (binary, binary * 1, ["tif"], {"compression": "group4"}),
            (deep, deep, ("png", "tif"), {}),
            (labels.astype("f4"), labels, ["tif"], {}),
            (indexed(labels), labels, all_formats, {}),
            (indexed(labels), labels, ["png"], {"bits": 2, "transparency": 0}),
            (np.dstack([grey] * 3), grey, all_formats, {}),
            (np.dstack([grey, opaque]), grey, ("png", "tif"), {}),
            (np.dstack([grey] * 3 + [opaque]), grey, all_formats, {}),
            (np.dstack([opaque] * 3 + [opaque * binary]), binary * 255, ["png"], {}),
            (np.dstack([opaque * 0] * 3 + [opaque * binary]), binary * 255, ["png"], {}),
            (COLOURS[labels], names[labels], all_formats, {}),
        )
    ):
        for suffix in suffixes:
            save(mask, f"{number}-{suffix}/a.{suffix}", **options)
            found = described("scans", f"{number}-{suffix}")["classes"]
            assert found == counts(wanted), (number, suffix, found)

    # Among colour masks, one that is all black and one with a palette have colours too.
    for name, mask in ("a", labels * 0), ("b", COLOURS[labels]), ("c", indexed(3 - labels, COLOURS[::-1])):
        save(noise(), f"photos/{name}.png")
        save(mask, f"colours/{name}.png")
    wanted = counts(names[np.stack([labels * 0, labels, labels])])
    assert described("photos", "colours")["classes"] == wanted
    del wanted["#ffffff"]
    assert described("photos", "colours", "--ignore-label", 255)["classes"] == wanted


def check_blends():
    size = (96, 96)
    disc = Image.new("L", (384, 384))
    ImageDraw.Draw(disc).ellipse((50, 70, 300, 330), 255)
    sharp = disc.resize(size, Image.NEAREST)
    lines = Image.new("L", size)
    for number in range(30):
        ImageDraw.Draw(lines).line((3 * number, 0, 3 * number + 5, 95), 8 * number + 8)
    save(noise(size), "scans/a.png")
    for number, mask in enumerate(
        (sharp, lines, regions(120, size) * 2, RANDOM.integers(4, size=size, dtype="u1") * 85)
    ):
        save(mask, f"good-{number}/a.png")
        assert described("scans", f"good-{number}")["classes"] == counts(mask)

    for name, mask, options in (
        ("shrunk/a.png", disc.resize(size, Image.BILINEAR), {}),
        ("halved/a.png", disc.resize((192, 192), Image.NEAREST).resize(size, Image.BOX), {}),
        ("enlarged/a.png", disc.resize((48, 48), Image.NEAREST).resize(size, Image.BICUBIC), {}),
        ("blurred/a.png", sharp.filter(ImageFilter.GaussianBlur(3)), {}),
        ("coloured/a.png", Image.fromarray(COLOURS[regions(4, (200, 200))]).resize(size, Image.BILINEAR), {}),
        ("photo/a.png", noise(size), {}),
        *((f"jpeg-{quality}/a.jpg", sharp, {"quality": quality}) for quality in (50, 75, 90, 95, 100)),
    ):
        save(mask, name, **options)
        command = ["convoy", "shard", "scans", "--masks", Path(name).parent, "-o", "never"]
        said = subprocess.run(command, capture_output=True, text=True).stderr
        assert f"its mask {name}: it has" in said and "nearest neighbour" in said, (name, said)


def check_orientations():
    """Shards are compared whole. --resize makes `shard` store every image upright."""
    pictures = {"oblong": noise(), "square": noise((40, 40))}
    masks = {name: Image.fromarray(regions(4, picture.size[::-1])) for name, picture in pictures.items()}
    for name in pictures:
        save(pictures[name], f"upright/{name}.png")
        save(masks[name], f"upright-masks/{name}.bmp")
    wanted = shard_bytes("upright", "upright-masks", "--resize", 20)
    for tag, to_stored in (3, Image.ROTATE_180), (6, Image.ROTATE_90), (7, Image.TRANSVERSE), (8, Image.ROTATE_270):
        exif = Image.Exif()
        exif[0x0112] = tag
        for name in pictures:
            save(pictures[name].transpose(to_stored), f"turned/{name}.png", exif=exif)
            save(masks[name].transpose(to_stored), f"tagged/{name}.png", exif=exif)
            save(masks[name].transpose(to_stored), f"as-stored/{name}.bmp")
        for folder in ["upright-masks", "tagged"] + ["as-stored"] * (tag != 3):
            assert shard_bytes("turned", folder, "--resize", 20) == wanted, (tag, folder)


def check_resize():
    mask = Image.fromarray(regions(9) * 30)
    save(noise(), "scans/a.png")
    save(mask, "masks/a.png")
    for side in 17, 75:
        found = described("scans", "masks", "--resize", side)
        assert found["classes"] == counts(mask.resize((51 * side // 37, side), Image.NEAREST)), side


def exported():
    convoy("inspect", "set", "--force", "--npy", "set.npy")
    return np.load("set.npy")


def check_tiles():
    size = (1000, 1100)
    grey, colour = np.asarray(noise(size)), RANDOM.integers(256, size=(*size, 3), dtype="u1")
    mask = np.kron(regions(3, (10, 11)), np.ones((100, 100), "u1"))
    for name, image in ("a", grey), ("b", colour):
        save(image, f"large/{name}.png", compress_level=0)
        save(mask, f"masks/{name}.png")
    found = described("large", "masks")
    assert found["input"] == "raster" and found["classes"] == counts([mask, mask]), found
    assert np.array_equal(exported(), [[grey] * 3, colour.transpose(2, 0, 1)])

    deep = RANDOM.integers(65536, size=size, dtype="u2")
    save(deep, "deep/a.png", compress_level=0)
    assert described("deep", "masks")["input"] == "raster"
    assert np.allclose(exported()[0, 0], deep / 257)

    Path("bands").mkdir()
    bands = RANDOM.random((5, 37, 51), "f4")
    tifffile.imwrite("bands/a.tif", bands)
    save(regions(3), "band-masks/a.png")
    assert described("bands", "band-masks")["shape"] == [5, 37, 51] and np.array_equal(exported()[0], bands)
    tifffile.imwrite("bands/b.tif", RANDOM.integers(-99, 99, (5, 9, 8), "i2"))
    save(regions(3, (9, 8)), "band-masks/b.png")
    found = described("bands", "band-masks")
    assert (found["input"], found["dtype"], found["samples"]) == ("raster", "float32", 2), found


def make_palettes():
    labels = regions(3, (4, 6))
    labels[0] = 255
    for name, colours in ("a", COLOURS), ("b", COLOURS[::-1]):
        save(noise((4, 6)), f"photos/{name}.png")
        save(indexed(labels, np.resize(colours, (256, 3))), f"masks/{name}.png")


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
