"""Makes NIfTI files and TIFF stacks, and checks convoy's voxels against what nibabel and tifffile read."""

import sys
from pathlib import Path

import nibabel
import numpy as np
import tifffile
from PIL import Image

from mask_files import counts, described, exported, shard_bytes
from pixels import convoy

RANDOM = np.random.default_rng(0)
UPRIGHT = np.eye(4)


def voxels(dtype, shape=(5, 6, 7)):
    return (RANDOM.random(shape) * 120).astype(dtype)


def save_nifti(path, values, affine=UPRIGHT):
    """`values` is [D, H, W] or [C, D, H, W]."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nibabel.Nifti1Image(values.T, affine, dtype=values.dtype).to_filename(path)


def save_pages(path, values):
    """A stack that does not say what its pages are."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    first, *rest = map(Image.fromarray, values)
    first.save(path, save_all=True, append_images=rest)


def assert_stored(wanted, *words):
    convoy("shard", *words, "--no-shuffle", "--force", "-o", "set")
    found = exported()[0]
    assert found.dtype == wanted.dtype and np.array_equal(found, wanted), (words, found.dtype, found.shape)


def check_nifti():
    for kind in nibabel.Nifti1Image, nibabel.Nifti2Image:
        for name, order, dtype, shape in (
            ("a.nii", "<", "u1", (1, 5, 6, 7)),
            ("a.nii.gz", ">", "i2", (3, 5, 6, 7)),
            ("a.nii", ">", "f8", (1, 2, 3, 4)),
            ("a.nii.gz", "<", "f4", (2, 70, 64, 65)),  # in tiles
        ):
            values = voxels(dtype, shape)
            image = kind(values.T.squeeze(), UPRIGHT, kind.header_class(endianness=order), dtype=dtype)
            image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"before the voxels"))
            image.to_filename(name)
            assert_stored(values, name)
    nibabel.Nifti1Image(voxels("f4") - 1000, UPRIGHT, dtype="i2").to_filename("scaled.nii")
    scaled = nibabel.load("scaled.nii")
    assert scaled.dataobj.slope != 1
    assert_stored(scaled.get_fdata().T[None].astype("f4"), "scaled.nii")
    flat = voxels("i2", (1, 6, 7))
    save_nifti("flat.nii", flat)
    assert_stored(flat, "flat.nii")


def check_stacks():
    one, two = voxels("u2", (1, 5, 6, 7)), voxels("f4", (2, 5, 6, 7))
    colours = voxels("u1", (3, 5, 6, 7))
    for wanted, values, options in (
        (one, one[0], {}),
        (one, one[0], {"bigtiff": True, "byteorder": ">", "compression": "zlib", "tile": (16, 16)}),
        (one, one[0], {"imagej": True, "metadata": {"axes": "TYX"}}),
        (two, two, {}),
        (two, two, {"metadata": {"axes": "CZYX"}}),
        (two, two.swapaxes(0, 1), {"imagej": True, "metadata": {"axes": "ZCYX"}}),
        (two, two, {"imagej": True, "metadata": {"axes": "TZYX"}}),
        (two, two, {"ome": True, "metadata": {"axes": "CZYX"}}),
        (two, two.swapaxes(0, 1), {"ome": True, "metadata": {"axes": "ZCYX"}}),
        (colours, np.moveaxis(colours, 0, -1), {"photometric": "rgb"}),
        (colours, np.moveaxis(colours, 0, -1), {"ome": True, "metadata": {"axes": "ZYXS"}}),
        # These pages are bands.
        (one[0], one[0], {"metadata": {"axes": "CYX"}}),
        (one[0], one[0], {"imagej": True, "metadata": {"axes": "CYX"}}),
        (one[0], one[0], {"metadata": None}),
    ):
        tifffile.imwrite("a.tif", values, **options)
        assert_stored(wanted, "a.tif")
    assert_stored(one, "a.tif", "--layout", "ndhw")
    convoy("shard", "a.tif", "--layout", "ndhw", "-o", "slices")
    assert_stored(one, "a.tif", "--like", "slices")
    tifffile.imwrite("a.tif", one[0])
    assert_stored(one[0], "a.tif", "--layout", "nchw")


def make_scans():
    """Returns the masks."""
    masks = []
    for name, dtype, shape in ("a", "i2", (5, 6, 7)), ("b", "f4", (8, 6, 9)):
        save_nifti(f"scans/{name}_0000.nii.gz", voxels(dtype, shape))
        masks.append(voxels("u1", shape) // 50)
        save_nifti(f"masks/{name}.nii.gz", masks[-1])
    return masks


def check_masks():
    masks = make_scans()
    found = described("scans", "masks")
    assert found["classes"] == counts(np.concatenate(masks, axis=None)), found
    assert (found["input"], found["dtype"], len(found["shape"])) == ("raster", "float32", 4), found
    wanted = shard_bytes("scans", "masks")
    Path("scaled").mkdir()
    for name, mask in zip("ab", masks):
        save_pages(f"stacks/{name}.tif", mask)
        nibabel.Nifti1Image(mask.T.astype("f4"), UPRIGHT, dtype="i2").to_filename(f"scaled/{name}.nii")
    assert shard_bytes("scans", "stacks") == wanted and shard_bytes("scans", "scaled") == wanted

    # The pages of an image are slices because its mask has as many.
    values = voxels("u1")
    save_pages("pages/a.tif", values)
    Path("bits").mkdir()
    tifffile.imwrite("bits/a.tif", values > 60)
    assert described("pages", "bits")["classes"] == counts((values > 60) * 1)
    assert np.array_equal(exported(), values[None, None])


def make_odd_files():
    make_scans()
    values = voxels("f4")
    save_nifti("nan.nii", np.where(np.arange(5)[:, None, None] == 2, np.nan, values))
    save_nifti("complex.nii", values.astype("c8"))
    for name in "cut.nii", "cut.nii.gz":
        save_nifti(name, values)
        Path(name).write_bytes(Path(name).read_bytes()[:-20])
    for folder, affine in ("flipped", np.diag([-1, 1, 1, 1])), ("coarse", np.diag([2, 2, 2, 1])):
        save_nifti(f"{folder}/a.nii", np.uint8(values > 60), affine)
    save_nifti("short/a.nii", np.uint8(values[1:] > 60))
    save_nifti("one-hot/a.nii", np.uint8([values > 60, values <= 60]))
    for name in "ill/a", "ill/b", "well/c":
        save_nifti(f"patients/{name}.nii.gz", voxels("i2"))
    save_nifti("two.nii", voxels("i2", (2, 5, 6, 7)))


def make_large(name):
    """A volume of 256 MiB."""
    values = np.broadcast_to(voxels("u2", (512, 256)), (1024, 512, 256))
    (tifffile.imwrite if name.endswith("tif") else save_nifti)(name, values)


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
