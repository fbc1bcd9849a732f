"""Reads the manual for its tests.

manual.py blocks PAGE LANGUAGE    prints the page's code blocks in that language
manual.py check                   fails if a link, a page, a path or a quotation of our code is out of date
"""

import re
import sys
from pathlib import Path

REPO = Path(__file__).resolve().parents[3]
SOURCE_PATH = r"`((?:libcore|tests|tools|scripts|formats|cmake|man)/[\w./-]+)"
PAGES = [REPO / "README.md", *sorted(REPO.glob("man/*.md")), *sorted(REPO.glob("formats/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def stale_references(page):
    text = page.read_text()
    paths = [page.parent / link for link in re.findall(r"\]\(([^):# ]+)\)", text)]
    paths += [REPO / f"man/{name}.{section}.md" for name, section in re.findall(r"\b(convoy[a-z-]*)\((\d)\)", text)]
    paths += [REPO / path for path in re.findall(SOURCE_PATH, text)]
    return [f"there is no {path}" for path in paths if not path.exists()]


def stale_quotations(page):
    """A C++ block that starts with a path quotes that file, and `// ...` stands for lines that it leaves out."""
    for block in blocks(page, "cpp"):
        first, *lines = block.splitlines()
        if first.startswith("// "):
            source = iter(line.strip() for line in (REPO / first[3:]).read_text().splitlines())
            yield from (
                f"{first[3:]} lacks: {line}"
                for line in map(str.strip, lines)
                if line != "// ..." and line not in source
            )


def check():
    problems = [f"{page.name}: {each}" for page in PAGES for each in [*stale_references(page), *stale_quotations(page)]]
    readme = PAGES[0].read_text()
    problems += [f"README.md does not link to {page.name}" for page in PAGES[1:] if f"/{page.name})" not in readme]
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    if sys.argv[1] == "check":
        check()
    print("\n".join(blocks(REPO / sys.argv[2], sys.argv[3])), end="")
