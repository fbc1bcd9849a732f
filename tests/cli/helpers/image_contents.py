"""Makes image files that hold more than one opaque picture, and checks what convoy keeps of them."""

import struct
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from pixels import convoy, decode, photo

RANDOM = np.random.default_rng(0)


def strokes(ink):
    """RGBA of one colour, whose drawing is all in its alpha."""
    values = np.full((12, 16, 4), ink, np.uint8)
    values[..., 3] = 0
    values[3, 2:14, 3], values[4:9, 5, 3] = 255, 128
    return Image.fromarray(values)


def check_transparency():
    for ink, ground in ((0, "white"), (255, "black")):
        image = strokes(ink)
        wanted = np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, ground), image).convert("RGB"))
        for name in ("a.png", "a.webp", "a.tif", "a.bmp"):
            image.save(name, lossless=True)
        for name in ("grey.png", "grey.tif"):
            image.convert("LA").save(name)
        palette = Image.fromarray((np.asarray(image)[..., 3] // 127).astype(np.uint8))
        palette.putpalette([ink] * 9)
        palette.save("palette.png", transparency=bytes([0, 128, 255]))
        premultiplied = np.asarray(image.convert("RGBa"))
        write_tiff("premultiplied.tif", [premultiplied], {262: 2, 338: 1})
        write_tiff("deep.tif", [np.asarray(image).astype("u2") * 257], {262: 2, 338: 2}, planar=True)
        paths = [Path(name) for name in ("a.png", "a.webp", "a.tif", "a.bmp", "grey.png", "grey.tif", "palette.png")]
        for path in [*paths, Path("premultiplied.tif"), Path("deep.tif")]:
            assert np.abs(decode([path])[0] - wanted).max() <= 1, (ink, path)
    unused = photo().convert("RGBA")
    unused.putalpha(0)
    unused.save("unused.png")
    assert (decode([Path("unused.png")])[0] == np.asarray(photo())).all()


def write_tiff(path, pages, tags=None, planar=False):
    """Pages of [height, width, bands] and any type, which Pillow does not write. `tags` may be a list, by page."""
    file = bytearray(b"II*\0" + bytes(4))
    link = 4
    for number, page in enumerate(pages):
        planes = [plane.tobytes() for plane in (page.transpose(2, 0, 1) if planar else [page])]
        starts = [len(file) + i * len(planes[0]) for i in range(len(planes))]
        file += b"".join(planes)
        fields = {256: page.shape[1], 257: page.shape[0], 258: 8 * page.itemsize, 262: 1, 273: starts}
        fields |= {277: page.shape[2], 279: [*map(len, planes)], 284: 1 + planar, 339: " uif".index(page.dtype.kind)}
        fields |= tags[number] if isinstance(tags, list) else tags or {}
        entries = b""
        for tag, value in sorted(fields.items()):
            is_text = isinstance(value, bytes)
            data = value if is_text else np.array(value, "<u4").tobytes()
            entries += struct.pack("<HHI", tag, 2 if is_text else 4, len(data) // (1 if is_text else 4))
            entries += data.ljust(4, b"\0") if len(data) <= 4 else struct.pack("<I", len(file))
            file += data
        file[link : link + 4] = struct.pack("<I", len(file))
        file += struct.pack("<H", len(fields)) + entries + bytes(4)
        link = len(file) - 4
    Path(path).write_bytes(file)


def stored(path, *options):
    """The one sample of a file, as [height, width, channels]."""
    convoy("shard", path, "--force", "-o", "one", *options)
    convoy("inspect", "one", "--force", "--npy", "one.npy")
    return np.load("one.npy")[0].transpose(1, 2, 0)


def assert_exact(found, wanted):
    assert found.dtype == wanted.dtype and np.array_equal(found, wanted), (found.dtype, wanted.dtype, found.shape)


def check_pages():
    stack = RANDOM.integers(0, 65536, (6, 9, 3)).astype("u2")
    first, *rest = [Image.fromarray(stack[..., page].copy()) for page in range(3)]
    first.save("pages.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    assert_exact(stored("pages.tif"), stack)
    photo().save("colours.tif", save_all=True, append_images=[photo(seed=1).convert("P")])
    assert_exact(stored("colours.tif"), np.dstack([photo(), photo(seed=1).convert("P").convert("RGB")]))
    write_tiff("pyramid.tif", [stack[::2, ::2], stack], [{254: 1}, {274: 6}])
    assert_exact(stored("pyramid.tif"), np.rot90(stack, -1))


def check_bands():
    for dtype, bands, tags, planar in (
        ("u2", 13, {}, False),
        ("u1", 2, {}, True),
        ("u1", 4, {262: 2, 338: 0}, False),
        ("u2", 4, {262: 2, 338: 2}, True),  # infrared that GDAL has marked as alpha
        ("i2", 1, {}, False),
        ("u4", 1, {}, False),
        ("f4", 3, {262: 2}, True),
        ("f8", 1, {}, False),
    ):
        values = (RANDOM.random((5, 7, bands)) * min(256.0 ** int(dtype[1]) / 2, 4e9)).astype(dtype)
        write_tiff("bands.tif", [values], tags, planar)
        assert_exact(stored("bands.tif"), values)
    heights = np.asarray(photo().convert("F")) - 500
    Image.fromarray(heights).save("heights.tif", compression="tiff_adobe_deflate")
    assert_exact(stored("heights.tif")[..., 0], heights)
    wanted = np.asarray(Image.fromarray(heights).resize((14, 10), Image.BICUBIC))
    assert np.abs(stored("heights.tif", "--resize", 10)[..., 0] - wanted).max() < 0.01


def make_odd_files():
    flat = np.arange(16, dtype="f4").reshape(4, 4, 1)
    for folder in ("mixed", "sizes", "counts", "depths", "moving"):
        Path(folder).mkdir()
    write_tiff("uneven.tif", [flat, flat[:2]])
    write_tiff("nan.tif", [np.where(flat == 9, np.nan, flat)])
    write_tiff("holes.tif", [np.where(flat == 9, -9999, flat).astype("i2")], {42113: b"-9999\0"})
    write_tiff("cut.tif", [flat, flat])
    Path("cut.tif").write_bytes(Path("cut.tif").read_bytes()[:-100])
    photo().save("mixed/a.png")
    write_tiff("mixed/b.tif", [flat])
    write_tiff("sizes/a.tif", [flat])
    write_tiff("sizes/b.tif", [flat[:2, :2]])
    counts = np.arange(100, 116).reshape(4, 4)
    Image.fromarray(counts.astype("u1")).save("counts/dim.png")
    Image.fromarray((counts + 200).astype("u2")).save("counts/bright.png")
    Image.fromarray(counts.astype("u1")).save("depths/8.png")
    Image.fromarray((counts * 257).astype("u2")).save("depths/widened.png")
    Image.fromarray((counts * 500).astype("u2")).save("depths/full.png")
    for name in ("a.png", "b.webp", "c.mpo"):
        photo().save(f"moving/{name}", save_all=True, append_images=[photo(seed=1)])
    photo(seed=2).save("moving/still.webp")


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
