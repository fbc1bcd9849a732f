"""Writes small arrays with masks, weights, several labels and several inputs, each of which a network can learn."""

import numpy as np

random = np.random.default_rng(0)


def noise(*shape):
    return random.normal(size=shape).astype("float32")


for name, shape in ("slides", (6, 1, 40, 36)), ("cubes", (3, 1, 14, 17, 12)), ("traces", (6, 1, 200)):
    x = noise(*shape)
    np.savez(name, x=x, mask=(x[:, 0] > 0).astype("uint8") * 255, w=random.random(len(x)))

image, scalars, kind = noise(96, 2, 8, 8), noise(96, 3), random.integers(600, size=96)
tags = np.stack([image.mean((1, 2, 3)) > 0, scalars[:, 0] > 0, scalars[:, 1] > 0], 1)
np.savez("events", image=image, scalars=1000 * scalars, kind=kind, tags=tags, w=random.random(96), odd=kind % 2)
np.savez("codes", kind=kind - 13, scalars=scalars, odd=kind % 2)

# One class has a thousandth of the other's weight.
is_rare = np.arange(200) % 2
rows = np.stack([noise(200) + 2 * is_rare, np.where(is_rare, 1e-3, 1), is_rare], 1)
np.savetxt("rare.csv", rows, "%g", ",", header="x,w,y", comments="")

# The small feature tells the class, and the large one is noise.
sets = noise(400, 12, 3) * np.float32([1e4, 1e-3, 1])
signal = np.arange(400) % 2
sets[:, :, 1] += 2e-3 * signal[:, None]
np.savez("sets", x=sets, y=signal)
