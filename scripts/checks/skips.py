"""Fails if a test was skipped with a message that is not on a list.

A log is the TAP output of Bats, the output of GoogleTest programs, or that of `unittest --verbose`. A log that holds no
test's result is an error too, since a skip in an unknown format would go unseen.
"""

import argparse
import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

RESULT = re.compile(r"^(ok \d+ |\[ +OK \] |Ran [1-9]\d* tests? in )", re.MULTILINE)
SKIPS = (
    # Bats
    r"^ok \d+ (?P<test>.*?) # skip\b ?(?P<message>.*)$",
    # GoogleTest. The message has a line of its own. A fixture that skips a whole suite prints no message for each test.
    r"^(?:.*: Skipped\n(?P<message>(?!\[).*\n)?(?:(?!\[).*\n)*)?\[  SKIPPED \] (?P<test>\S+).* \(\d+ ms\)$",
    r"^ *YOU HAVE (?P<test>\d+) (?P<message>DISABLED TEST)S?$",
    # unittest. A test's own output can come between its name and its result.
    r"^(?:(?P<test>.*) \.\.\. )?.*?\bskipped (?P<quote>['\"])(?P<message>.*)(?P=quote)$",
)


def skips_in(log: str) -> list[tuple[str, str]]:
    """The name and the message of each skipped test."""
    matches = (match for pattern in SKIPS for match in re.finditer(pattern, log, re.MULTILINE))
    return [(match["test"] or "a test", (match["message"] or "").strip()) for match in matches]


def allowed_messages(path: Path) -> list[str]:
    entries = tomllib.loads(path.read_text())["skip"]
    if not all(entry.get("message") and entry.get("reason") for entry in entries):
        sys.exit(f"{path}: each entry needs a message and a reason")
    return [entry["message"] for entry in entries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="such as tests/allowed_skips.toml")
    parser.add_argument("logs", type=Path, nargs="+", metavar="log")
    options = parser.parse_args()

    allowed = allowed_messages(options.list)
    counts: Counter[str] = Counter()
    problems = []
    for path in options.logs:
        log = path.read_text(errors="replace")
        if not RESULT.search(log):
            problems.append(f"{path} holds no test's result")
        for test, message in skips_in(log):
            if any(re.fullmatch(pattern, message) for pattern in allowed):
                counts[message] += 1
            else:
                problems.append(f'{path.name}: {test} was skipped with "{message}", which is not in {options.list}')
    for message, count in counts.most_common():
        print(f"{count:4} skipped: {message}")
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
