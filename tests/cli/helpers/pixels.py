"""Makes image files for pixels.bats, and compares what convoy decodes with Pillow's pixels."""

import io
import json
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

SIZE = (45, 31)
TURNS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}  # Pillow's transposition for each orientation


def picture(size=SIZE, seed=0, grain=6):
    """Smooth colours with edges and noise, and an alpha channel."""
    random = np.random.default_rng(seed)
    blobs = Image.fromarray(random.integers(0, 256, (5, 6, 3), np.uint8)).resize(size, Image.BICUBIC)
    values = np.asarray(blobs) * 0.7 + 30 + random.normal(0, grain, (size[1], size[0], 3))
    values[: size[1] // 3, : size[0] // 4] += 30
    alpha = random.integers(-400, 656, (size[1], size[0], 1)).clip(0, 255)
    return Image.fromarray(np.concatenate([values.clip(0, 255), alpha], 2).astype(np.uint8))


def photo(size=SIZE, seed=0, grain=6):
    return picture(size, seed, grain).convert("RGB")


def turned(tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    return exif


def bmp(bits, coding, pixels, table=b"", height=2):
    """Five pixels wide. `table` is the palette or the masks."""
    colours = len(table) // 4 if bits <= 8 else 0
    header = struct.pack("<IiiHHIIiiII", 40, 5, height, 1, bits, coding, len(pixels), 0, 0, colours, 0) + table
    return b"BM" + struct.pack("<III", 14 + len(header) + len(pixels), 0, 14 + len(header)) + header + pixels


def make_kinds(folder):
    """Files of every kind that Pillow writes, and a few BMP files that it only reads."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    rgba, rgb = picture(), photo()
    deep = Image.fromarray(np.random.default_rng(1).integers(0, 65536, SIZE[::-1], np.uint16))
    modes = {mode: rgb.convert(mode) for mode in ("1", "L", "P", "RGB", "CMYK")}
    modes |= {"LA": rgba.convert("LA"), "RGBA": rgba, "deep": deep}
    for name in ("1", "L", "LA", "P", "RGB", "RGBA", "deep"):
        modes[name].save(folder / f"{name}.png")
    modes["P"].save(folder / "transparent.png", transparency=3)
    rgb.save(folder / "png-in-disguise.jpg", "PNG")
    for name in ("L", "RGB", "CMYK"):
        modes[name].save(folder / f"{name}.jpg")
        modes[name].save(folder / f"{name}-progressive.jpg", progressive=True)
    for name in ("RGB", "RGBA"):
        modes[name].save(folder / f"{name}.webp")
        modes[name].save(folder / f"{name}-lossless.webp", lossless=True)
    rgb.save(folder / "animated.webp", save_all=True, append_images=[photo(seed=1)])
    for name, image in modes.items():
        for compression in ("raw", "tiff_lzw", "packbits", "tiff_adobe_deflate"):
            image.save(folder / f"{name}-{compression}.tif", compression=compression)
    modes["1"].save(folder / "fax.tif", compression="group4")
    modes["P"].save(folder / "strips.tif", compression="tiff_lzw", strip_size=200)
    rgb.save(folder / "RGB-strips.tif", compression="tiff_lzw", strip_size=1000)
    rgb.save(folder / "jpeg.tif", compression="jpeg")
    for name in ("1", "L", "P", "RGB"):
        modes[name].save(folder / f"{name}.bmp")
    for tag in TURNS:
        for suffix in ("jpg", "png", "webp"):
            rgb.save(folder / f"turned-{tag}.{suffix}", exif=turned(tag).tobytes())
    palette = bytes(range(10, 74))
    (folder / "runs.bmp").write_bytes(bmp(8, 1, bytes([5, 1, 0, 0, 0, 3, 2, 3, 4, 0, 2, 7, 0, 0, 0, 1]), palette))
    (folder / "nibbles.bmp").write_bytes(bmp(4, 0, bytes(range(17, 25)), palette))
    (folder / "top-down.bmp").write_bytes(bmp(24, 0, bytes(range(32)), height=-2))
    (folder / "565.bmp").write_bytes(bmp(16, 3, bytes(range(0, 240, 10)), struct.pack("<III", 0xF800, 0x7E0, 0x1F)))


def make_broken(folder):
    """Each file lies in a class folder of its own data set."""
    files = {}
    for suffix in ("jpeg", "png", "webp", "tiff", "bmp"):
        file = io.BytesIO()
        photo((200, 150)).save(file, suffix)
        files[f"cut.{suffix}"] = file.getvalue()[: file.tell() * 2 // 3]
        if suffix in ("jpeg", "png"):
            files[f"holed.{suffix}"] = file.getvalue()[: file.tell() // 3] + file.getvalue()[file.tell() // 2 :]
    header = b"IHDR" + struct.pack(">IIBBBBB", 100_000, 100_000, 8, 2, 0, 0, 0)
    png = files["cut.png"]
    files["huge.png"] = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    for name, data in files.items():
        Path(folder, name, "a").mkdir(parents=True)
        Path(folder, name, "a", name).write_bytes(data)


def make_classes(folder, mode="RGB", side=None):
    """Dark and light pictures, of mixed sizes unless a side is given, and then also as arrays."""
    random = np.random.default_rng(2)
    arrays = []
    for name, gain in (("0", 0.5), ("1", 1)):
        Path(folder, name).mkdir(parents=True)
        for index in range(12):
            size = (int(side),) * 2 if side else tuple(random.integers(12, 70, 2).tolist())
            image = photo(size, random.integers(1000)).point(lambda value, gain=gain: int(value * gain)).convert(mode)
            image.save(Path(folder, name, f"{index:02}.png"))
            arrays.append(np.asarray(image))
    if side:
        np.save(f"{folder}.npy", np.stack(arrays))
        np.save(f"{folder}-labels.npy", np.repeat([0, 1], 12))


def upright(path):
    """What Pillow makes of a file on a white ground, but with 16 bits scaled where it would clip them."""
    image = Image.open(path)
    tag = 1 if image.format == "TIFF" else image.getexif().get(0x0112)  # Pillow turns a TIFF as it loads it
    if image.mode.startswith("I"):
        image = Image.fromarray(np.asarray(image).astype(np.float32) / 257)
    else:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.transpose(TURNS[tag]) if tag in TURNS else image


def rgb_values(image):
    values = np.asarray(image, np.float32).clip(0, 255)
    return np.broadcast_to(values.reshape(*values.shape[:2], -1), (*values.shape[:2], 3))


def with_shorter_side(image, side):
    return image.resize([side * length // min(image.size) for length in image.size], Image.BICUBIC)


def convoy(*words):
    return subprocess.run(["convoy", *map(str, words), "-q"], check=True, stdout=subprocess.PIPE).stdout


def decode(paths, *options):
    """convoy's pixels for files of one upright size, in their order."""
    folder = Path(f"decode-{len(list(Path().glob('decode-*')))}")
    (folder / "in/a").mkdir(parents=True)
    for index, path in enumerate(paths):
        (folder / f"in/a/{index:04}{path.suffix}").write_bytes(path.read_bytes())
    if len(paths) > 1:  # they may be twins, and inputs that are all alike are refused
        photo(upright(paths[0]).size, seed=9).convert("L").save(folder / "in/a/last.png")
    convoy("shard", folder / "in", "--no-shuffle", "-o", folder / "set", *options)
    convoy("inspect", folder / "set", "--npy", folder / "x.npy")
    values = np.load(folder / "x.npy").astype(np.float32).transpose(0, 2, 3, 1)
    assert len(values) == len(paths) + (len(paths) > 1)
    return np.broadcast_to(values, (*values.shape[:3], 3))[: len(paths)]


def decode_all(folder, side=0):
    """For each file's name, convoy's pixels and Pillow's."""
    groups = {}
    for path in sorted(path for path in Path(folder).rglob("*.*") if path.suffix != ".txt"):
        image = with_shorter_side(upright(path), side) if side else upright(path)
        groups.setdefault(image.size, {})[path] = rgb_values(image)
    assert groups
    return {
        path.name: (found, wanted)
        for group in groups.values()
        for found, (path, wanted) in zip(decode(list(group), *["--resize", side] * bool(side)), group.items())
    }


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first - second).mean()


def assert_decoded(pairs):
    for name, (found, wanted) in pairs.items():
        # Pillow cuts 16-bit colours to 8 bits, and inks may be rounded either way.
        most = 0.01 if name.startswith("deep") or name.endswith("0g16.png") else 1.01
        assert found.shape == wanted.shape and np.abs(found - wanted).max() < most, name


def check_kinds(folder):
    assert_decoded(decode_all(folder))


def check_deep_tiff():
    """Big-endian 16-bit RGB in planes of 16x16 tiles, and on its side: a kind that Pillow does not write."""
    values = np.random.default_rng(4).integers(0, 65536, (3, 32, 32)).astype(">u2")
    tiles = values.reshape(3, 2, 16, 2, 16).transpose(0, 1, 3, 2, 4).tobytes()
    lists = struct.pack(">24I", *range(8, 8 + len(tiles), 512), *[512] * 12)
    tags = {256: 27, 257: 20, 258: 16, 262: 2, 274: 6, 277: 3, 284: 2, 322: 16, 323: 16}
    entries = [struct.pack(">HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items()]
    entries += [struct.pack(">HHII", 324 + i, 4, 12, 8 + len(tiles) + 48 * i) for i in range(2)]
    directory = struct.pack(">H", len(entries)) + b"".join(entries) + bytes(4)
    path = Path("deep.tif")
    path.write_bytes(b"MM\0*" + struct.pack(">I", 8 + len(tiles) + len(lists)) + tiles + lists + directory)
    assert difference(decode([path])[0], np.rot90(values.transpose(1, 2, 0)[:20, :27], -1) / 257) < 1e-4


def check_resized(folder, side):
    for name, (found, wanted) in decode_all(folder, int(side)).items():
        is_lossy = name.endswith((".jpg", ".webp")) or name == "jpeg.tif"
        assert difference(found, wanted) < (3 if is_lossy else 1), (name, difference(found, wanted))


def check_random_resizes():
    random = np.random.default_rng(3)
    for turn in range(6):
        folder = Path(f"random-{turn}")
        folder.mkdir()
        size, side = tuple(random.integers(1, 400, 2).tolist()), int(random.integers(1, 40))
        exif = turned(int(random.integers(1, 9))).tobytes()
        photo(size, turn, grain=15).convert("L" if turn % 2 else "RGB").save(folder / "a.png", exif=exif)
        found, wanted = decode_all(folder, side)["a.png"]
        assert found.shape == wanted.shape and np.abs(found - wanted).max() <= 2, (size, side)


def check_large_photos():
    """These are decoded at a half, a quarter and an eighth of their size, which their sides are no multiples of."""
    Path("large").mkdir()
    for tag in (1, 3, 6):
        photo((1003, 757), tag).save(f"large/{tag}.jpg", quality=90, exif=turned(tag).tobytes())
    for side in (200, 100, 50):
        for name, (found, wanted) in decode_all("large", side).items():
            assert difference(found, wanted) < 1.5, (name, side, difference(found, wanted))


def crop_as_timm(folder, height, width, share):
    """Writes the images of a class folder as arrays, after timm's transform for evaluation."""
    height, width = int(height), int(width)
    least = int(width / float(share)), int(height / float(share))
    arrays = []
    for path in sorted(Path(folder).glob("*/*")):
        image = upright(path)
        ratio = min(image.width / least[0], image.height / least[1])
        size = [round(length / ratio) for length in image.size]
        image = with_shorter_side(image, least[0]) if height == width else image.resize(size, Image.BICUBIC)
        left, top = round((image.width - width) / 2), round((image.height - height) / 2)
        arrays.append(np.asarray(image.crop((left, top, left + width, top + height))))
    np.save("cropped.npy", np.stack(arrays))
    np.save("cropped-labels.npy", [int(path.parent.name) for path in sorted(Path(folder).glob("*/*"))])


def check_same_loss(tolerance, *models_and_data):
    runs = zip(models_and_data[::2], models_and_data[1::2])
    losses = [json.loads(convoy("eval", model, "--data", data, "--json"))["loss"] for model, data in runs]
    assert abs(losses[0] - losses[1]) <= float(tolerance) * losses[0], losses


def check_public_jpegs(folder):
    pairs = decode_all(folder)
    assert_decoded(pairs)
    found = {name: pair[0] for name, pair in pairs.items()}
    assert len(found) == 24
    assert all(difference(found[f"hopper_orientation_{tag}.jpg"], found["hopper.jpg"]) < 5 for tag in TURNS)
    assert found["Portrait_6.jpg"].shape == (1800, 1200, 3)
    assert difference(found["Portrait_6.jpg"], found["Portrait_1.jpg"]) < 2.3
    assert difference(found["video-001.cmyk.jpeg"], found["video-001.cmyk.png"]) < 0.3
    for name in (name for name in found if ".progressive" in name):
        assert (found[name] == found[name.replace(".progressive", "")]).all()


def check_pngsuite(folder):
    pairs = decode_all(folder)
    assert_decoded(pairs)
    assert len(pairs) == 161
    twins = [(name, f"{name[:3]}n{name[4:]}") for name in pairs if name.startswith(("bas", "s")) and name[3] == "i"]
    twins += [(name, f"oi1{name[3:]}") for name in pairs if name.startswith("oi")]
    twins += [(name, "z00n2c08.png") for name in pairs if name.startswith("z0")]
    assert len(twins) == 45 and all((pairs[first][0] == pairs[second][0]).all() for first, second in twins)


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
