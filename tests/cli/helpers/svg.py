"""Reads a plot with a real XML parser, and prints as JSON its texts, its lines, and the kinds of element in it."""

import json
import sys
from xml.etree import ElementTree

root = ElementTree.parse(sys.argv[1]).getroot()
elements = [(element.tag.split("}")[1], element) for element in root.iter()]
width, height = float(root.get("width")), float(root.get("height"))
for _, element in elements:
    spots = [spot.split(",") for spot in element.get("points", "").split()]
    spots += [(element.get(x), element.get(y)) for x, y in (("x", "y"), ("cx", "cy")) if element.get(x)]
    assert all(0 <= float(x) <= width and 0 <= float(y) <= height for x, y in spots), element.attrib
lines = [
    {"colour": element.get("stroke"), "y": [float(spot.split(",")[1]) for spot in element.get("points").split()]}
    for tag, element in elements
    if tag == "polyline" and element.get("stroke-width") == "1.6"
]
texts = ["^".join(element.itertext()) for tag, element in elements if tag == "text"]
print(json.dumps({"texts": texts, "lines": lines, "tags": sorted({tag for tag, _ in elements})}))
