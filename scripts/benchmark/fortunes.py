"""Debian's package `fortunes`: 2.5 MB of short English texts, in a file for each topic."""

from pathlib import Path

FORTUNES = Path("/usr/share/games/fortunes")


def fortunes_by_topic() -> dict[str, list[str]]:
    """Empty if the package is not installed."""
    files = (index.with_suffix("") for index in sorted(FORTUNES.glob("*.dat")))
    return {file.name: [text for text in file.read_text("utf-8").split("\n%\n") if text.strip()] for file in files}


def all_fortunes() -> list[str]:
    return [text for texts in fortunes_by_topic().values() for text in texts]
