"""Makes a class folder of small images, as people's are, and archives and lists of the same images."""

import io
import tarfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

random = np.random.default_rng(0)
images = []
for shade, name in ((40, "cat"), (200, "dög")):
    for number in range(4):
        path = Path("photos", name, "more" if number == 3 else "", f"{number}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((shade + random.integers(40, size=(8, 8, 3))).astype(np.uint8)).save(path)
        images.append((path, name))

Path("photos/.ipynb_checkpoints").mkdir()
Path("photos/.ipynb_checkpoints/0.png").write_bytes(images[0][0].read_bytes())
Path("photos/cat/._0.png").write_bytes(b"\0\5\x16\7")
Path("photos/cat/Thumbs.db").write_bytes(b"x")
Path("photos/README.txt").write_text("Cats and dogs.\n")

with zipfile.ZipFile("photos.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for path in sorted(Path("photos").rglob("*"), reverse=True):
        archive.write(path)
    archive.writestr("__MACOSX/photos/cat/._1.png", b"x")

with tarfile.open("pairs.tar", "w") as archive:
    for number, (path, name) in enumerate(images):
        members = {"png": path.read_bytes(), "cls": b"%d\n" % (name != "cat"), "age": b"%d.5" % number}
        for extension, content in members.items():
            member = tarfile.TarInfo(f"{number:03}.{extension}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))

Path("lists").mkdir()
rows = [f"../{path},{name},{number},owner{number // 2}" for number, (path, name) in enumerate(images)]
Path("lists/photos.csv").write_text("\n".join(["file,animal,age,owner", *rows, ""]))
