"""Made-up sets and signals for the transformer preset. Usage: sequences.py write, or sequences.py close NPY NPY"""

import sys

import numpy as np

SAMPLES, ITEMS = 256, 12
random = np.random.default_rng(0)


def write_sets():
    """The class is whether a set has over six items. The third feature lies far from 0."""
    sizes = random.integers(1, ITEMS + 1, SAMPLES)
    present = np.arange(ITEMS) < sizes[:, None]
    values = np.float32(random.normal([0, 0, 500], [1, 30, 2], (SAMPLES, ITEMS, 3)))
    arrays = {
        "zeros": values * present[..., None],
        "filled": np.where(present[..., None], values, -999),
        "present": present,
        "kind": np.where(present, random.integers(4, size=present.shape), -1),
        "time": np.float32(random.normal(size=present.shape) * present),
        "is_high": np.where(present, values[..., 0] > 0, 9),
        "pad_mask": ~present,
    }
    whole = {"beam": np.float32(random.normal(size=(SAMPLES, 2))), "y": sizes > 6}
    np.savez("sets", **arrays, **whole)

    arrays["filled"] = np.where(present[..., None], values, -900 + values[..., :1])
    rows, order = np.arange(SAMPLES)[:, None], np.argsort(random.random(present.shape))
    np.savez("mixed", **{name: array[rows, order] for name, array in arrays.items()}, **whole)


def write_signals():
    """The class is the pitch of a wave. `cut` ends early, as a padded set does."""
    y, steps = np.arange(SAMPLES) % 2, np.arange(70)[:, None]
    waves = np.sin(steps * (0.2 + 0.2 * y)[:, None, None] + random.uniform(0, 7, (SAMPLES, 1, 2)))
    waves = np.float32(waves + random.normal(0, 0.05, waves.shape))
    present = steps < random.integers(40, 70, (SAMPLES, 1, 1))
    letters = np.eye(4, dtype="float32")[random.integers(4, size=(SAMPLES, 70))] * present
    np.savez("signals", whole=waves, cut=waves * present, letters=letters, y=y, is_high=waves[..., 0] > 0)


if sys.argv[1] == "write":
    write_sets()
    write_signals()
else:
    first, second = map(np.load, sys.argv[2:])
    assert first.std(0).min() > 1e-3
    np.testing.assert_allclose(first, second, atol=1e-4)
