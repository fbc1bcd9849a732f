"""Makes and checks files for the tests of fine-tuning. Usage: tuning.py COMMAND ARGUMENT..."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_equal
from PIL import Image

from tensors import read_tensors, write_tensors


def class_folder(folder: str) -> None:
    """images.npy as grey PNG files."""
    for number, (image, label) in enumerate(zip(np.load("images.npy"), np.load("labels.npy"))):
        Path(folder, str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(Path(folder, str(label), f"{number}.png"))


def colour_array(target: str) -> None:
    """images.npy as Pillow converts it to RGB."""
    np.save(target, [np.asarray(Image.fromarray(image).convert("RGB")) for image in np.load("images.npy")])


def scaled(source: str, target: str, factor: str) -> None:
    np.save(target, np.load(source) * np.float32(factor))


def plain(source: str, target: str, prefix: str = "") -> None:
    """The weights alone, as another program would save them."""
    write_tensors(Path(target), {prefix + name: values for name, values in read_tensors(Path(source)).items()})


def shared(first: str, second: str, *names: str) -> None:
    """Exactly these tensors are the same in both files."""
    ours, theirs = read_tensors(Path(first)), read_tensors(Path(second))
    assert_equal({name for name in ours if name in theirs and np.array_equal(ours[name], theirs[name])}, set(names))


def distance(first: str, second: str, expected: str) -> None:
    """The Euclidean distance between two models."""
    ours, theirs = read_tensors(Path(first)), read_tensors(Path(second))
    assert_allclose(np.sqrt(sum(((ours[name] - theirs[name]) ** 2).sum() for name in ours)), float(expected), rtol=1e-4)


COMMANDS: list[Callable[..., None]] = [class_folder, colour_array, scaled, plain, shared, distance]

if __name__ == "__main__":
    {command.__name__: command for command in COMMANDS}[sys.argv[1]](*sys.argv[2:])
