"""make_tables.py SEED ROWS: writes plain.csv, and the same table as other programs save it, as saved-NAME.csv."""

import csv
import io
import random
import sys
from pathlib import Path
from typing import Any

PLACES = ["Zürich", "a, b; c", 'say "hi"', "two\nlines", "€ zone", "x|y\tz", ""]


def make_rows(seed: int, count: int) -> list[list[str]]:
    chance = random.Random(seed)
    rows = [["size", "place", "count", "kind"]]
    for _ in range(count):
        size = chance.choice([f"{chance.gauss(0, 50):.2f}"] * 9 + ["NA"])
        rows.append([size, chance.choice(PLACES), str(chance.randrange(1000)), chance.choice(["cat", "dog"])])
    return rows


def text_of(rows: list[list[str]], **dialect: Any) -> str:
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def main() -> None:
    rows = make_rows(int(sys.argv[1]), int(sys.argv[2]))
    plain = text_of(rows, lineterminator="\n")
    texts = {
        "crlf": text_of(rows),
        "cr": text_of(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
        "tabs": text_of(rows, delimiter="\t"),
        "pipes": text_of(rows, delimiter="|"),
        "spaces": text_of(rows, delimiter=" ", quoting=csv.QUOTE_ALL),
        "german": text_of([[row[0].replace(".", ","), *row[1:]] for row in rows], delimiter=";"),
        "sep": "sep=;\r\n" + text_of(rows, delimiter=";"),
        "title": "Survey,,,\nExported,2024-01-05,,\n,,,\n" + plain,
        "comments": "# made by hand\n# in 2024, twice\n" + plain,
        "savetxt": "# " + plain,
        "blanks": text_of([*rows[:3], [], ["  "], *rows[3:], [""] * 4]),
        "trailing": text_of([[*row, "", ""] for row in rows]),
        "padded": text_of([[f" {cell} " for cell in row] for row in rows]),
        "pandas": text_of([[str(i - 1) if i else "", *row] for i, row in enumerate(rows)]),
        "r": text_of([rows[0], *([str(i + 1), *row] for i, row in enumerate(rows[1:]))]),
        "unended": plain.rstrip("\n"),
    }
    Path("plain.csv").write_bytes(plain.encode())
    for name, text in texts.items():
        Path(f"saved-{name}.csv").write_bytes(text.encode())
    for encoding in ("utf-8-sig", "utf-16", "utf-32"):
        Path(f"saved-{encoding}.csv").write_bytes(plain.encode(encoding))


if __name__ == "__main__":
    main()
