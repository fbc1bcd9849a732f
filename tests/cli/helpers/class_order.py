"""Makes images of the classes 0 to 11, and weights that tell them apart with their outputs in either usual order."""

from pathlib import Path

import numpy as np
from PIL import Image

from onnx_models import write_model
from tensors import write_tensors

pixels = 255 * np.eye(12, 16, dtype="uint8").reshape(12, 4, 4)
np.save("twelve.npy", pixels)
np.save("twelve-labels.npy", np.arange(12))
for label, image in enumerate(pixels):
    Path(f"numbered/{label}").mkdir(parents=True)
    Image.fromarray(image).save(f"numbered/{label}/1.png")

Path("dense.txtpb").write_text('layer { name: "flat" flatten {} }\nlayer { name: "fc" dense {} }\n')
for name, order in {"text": sorted(range(12), key=str), "value": list(range(12)), "five": list(range(5))}.items():
    weights = {"fc.weight": 10 * np.eye(12, 16, dtype="float32")[order], "fc.bias": np.zeros(len(order), "float32")}
    write_tensors(Path(f"{name}.safetensors"), weights)
    write_model(name, ["n", 1, 4, 4], weights, ["f Flatten x", ("y Gemm f fc.weight fc.bias", {"transB": 1})])
