"""Runs clang-tidy on each unit of a build folder, the largest first, and fails if it finds anything.

A unit that passes is remembered in convoy-lint, in the user's cache folder, by a hash of all that decides the result:
the text of every file that the unit includes, its flags, the configuration, this script and clang-tidy's version. The
paths of the source and the build are left out of the hash, so that checkouts share the cache.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PLUGIN_SOURCE = Path(__file__).resolve().with_name("own_code_only.cpp")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "convoy-lint"
TIDY = Path(shutil.which("clang-tidy") or "clang-tidy").resolve()
CLANG = TIDY.with_name("clang++")  # of the same version, so that it finds the same headers
PLUGIN_FLAGS = ("-std=c++20", "-fno-rtti", "-fPIC", "-isystem", str(TIDY.parent.parent / "include"))
OPTIONS = ("--quiet", "--config-file=.clang-tidy", "--header-filter=/(libcore|tools|tests|examples|lint/include)/")


@dataclass(frozen=True)
class Unit:
    file: str
    flags: tuple[str, ...]

    def command(self, *options: str) -> list[str]:
        # GPU kernels count in 32 bits on purpose, within narrow_count().
        off = "-bugprone-implicit-widening-of-multiplication-result" if "cuda_stand_in.dir" in self.file else ""
        return [str(TIDY), *OPTIONS, f"--checks={off}", *options, self.file, "--", *self.flags]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def units_of(build: Path) -> list[Unit]:
    """Without generated code. The GPU's kernels are read as the stand-in compiles them, and not as nvcc does."""
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not re.search(r"_proto\.dir|\.cu$", entry["file"]):
            words = shlex.split(entry["command"])
            units.append(Unit(entry["file"], (*words[1 : words.index("-o")], "-DHWY_COMPILE_ONLY_STATIC")))
    return units


def plugin_options(version: str) -> list[str]:
    """Builds own_code_only.cpp, unless the cache has it. Without it, clang-tidy finds the same, but more slowly."""
    plugin = CACHE / f"{digest(version, PLUGIN_SOURCE.read_text(), *PLUGIN_FLAGS)}.so"
    if not plugin.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            result = run(CLANG, *PLUGIN_FLAGS, "-shared", PLUGIN_SOURCE, "-o", Path(scratch, "plugin.so"))
            if result.returncode != 0:
                print(f"{result.stdout}lint: cannot build {PLUGIN_SOURCE.name}, so clang-tidy will be slow", flush=True)
                return []
            Path(scratch, "plugin.so").replace(plugin)
    return [f"--load={plugin}"]


def read_input(unit: Unit, build: Path, settings: str) -> tuple[int, Path | None]:
    """The size of the unit's input, and the file that marks that input as passed. An unreadable unit has no mark."""
    # This expands no macro, and keeps comments, such as NOLINT. clang-tidy defines __clang_analyzer__.
    result = run(CLANG, *unit.flags, "-D__clang_analyzer__", "-w", "-E", "-frewrite-includes", unit.file)
    text = "\0".join([*unit.command(), result.stdout]).replace(f"{build}/", "BUILD/").replace(f"{Path.cwd()}/", "")
    return len(text), CACHE / digest(settings, text) if result.returncode == 0 else None


def check(unit: Unit, mark: Path | None, plugin: list[str]) -> str:
    if mark and mark.exists():
        return "passed before"
    result = run(*unit.command(*plugin))
    if result.returncode != 0:
        print(re.sub(r"(?m)^\d+ warnings? generated\.\n", "", result.stdout), f"FAILED: {unit.file}", flush=True)
        return "failed"
    if mark:
        mark.touch()
    return "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("--only", default="", metavar="REGEX", help="check only the units whose paths match")
    parser.add_argument("--plain", action="store_true", help="use neither the cache nor own_code_only.cpp")
    options = parser.parse_args()

    CACHE.mkdir(parents=True, exist_ok=True)
    build = options.build.resolve()
    # The output also names the processor, which decides nothing. The size and time tell Debian's revisions apart.
    version = f"{re.findall('.*version.*', run(TIDY, '--version').stdout)} {TIDY.stat().st_size} {TIDY.stat().st_mtime}"
    settings = digest(version, *(path.read_text() for path in (Path(".clang-tidy"), Path(__file__), PLUGIN_SOURCE)))
    units = [*units_of(build), Unit(str(PLUGIN_SOURCE), PLUGIN_FLAGS)]
    units = [unit for unit in units if re.search(options.only, unit.file)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        building = None if options.plain else pool.submit(plugin_options, version)
        inputs = dict(zip(units, pool.map(lambda unit: read_input(unit, build, settings), units)))
        plugin = building.result() if building else []
        units.sort(key=lambda unit: -inputs[unit][0])
        outcomes = Counter(
            pool.map(lambda unit: check(unit, None if options.plain else inputs[unit][1], plugin), units)
        )
    print(f"{len(units)} units:", ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
    sys.exit(not units or "failed" in outcomes)


if __name__ == "__main__":
    main()
