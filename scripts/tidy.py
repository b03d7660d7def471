"""Runs clang-tidy on each C++ source of a configured build, skipping unchanged sources that have already passed.

clang-tidy spends most of its time in system headers, so sources with equal flags are checked as one unity file. A
source that has a diagnostic there is checked again separately, and only that result can fail the run.
"""

import argparse
import bisect
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "camfgp" / "tidy"

# A macro may alter a header, another source would mask an unused using-declaration, and main must be unique.
UNITY_BUILD_EXCLUSION_PATTERN = re.compile(
    r"^#define |^ *using [\w:]+::(\w+);(?!.*[^:./\w]\1\b)|^int main\(", re.MULTILINE | re.DOTALL
)
PRECOMPILED_HEADER_PATTERN = re.compile(r""" -include (?:"[^"]*|\S*)cmake_pch\.hxx"?""")
ANONYMOUS_NAMESPACE_PATTERN = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# clang-format starts a declaration in the first column. A constant may also follow a comma.
DECLARATION_PATTERN = re.compile(
    r"^(?!template|using namespace|using \w+::|static_assert)\w[^=(\n]*?\b(?!operator)(\w+)(?:[(\[{;]| [={:] ?| final)"
    r"|, (k[A-Z]\w*) =",
    re.MULTILINE,
)


@dataclass(frozen=True)
class TranslationUnit:
    source: Path
    directory: Path
    compiler: str
    flags: tuple[str, ...]


def load_units(build_directory: Path) -> list[TranslationUnit]:
    """Returns one unit per .cpp file of the project, even if several targets compile it."""
    units: dict[Path, TranslationUnit] = {}
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.suffix == ".cpp" and source.is_relative_to(ROOT) and not source.is_relative_to(build_directory):
            compiler, *arguments = shlex.split(PRECOMPILED_HEADER_PATTERN.sub("", entry["command"]))
            flags = tuple(flag for flag in arguments[: arguments.index("-o")] if not flag.startswith("-O"))
            units.setdefault(source, TranslationUnit(source, Path(entry["directory"]), compiler, flags))
    # A CUDA build does not compile this file, so it uses the flags of a unit with cuda/ on its include path.
    stub_source = ROOT / "cuda" / "cuda_stub.cpp"
    if stub_source not in units:
        template_unit = next(
            unit for unit in units.values() if any(flag.endswith("/cuda/include") for flag in unit.flags)
        )
        units[stub_source] = replace(template_unit, source=stub_source)
    return list(units.values())


@functools.cache
def compute_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def get_tidy_version() -> str:
    return subprocess.check_output(["clang-tidy-22", "--version"], text=True).split("Host CPU")[0]


@functools.cache
def get_gcc_directory(compiler: str) -> Path:
    """Returns the GCC installation whose libstdc++ the build uses. clang defaults to the system's, maybe older."""
    return Path(subprocess.check_output([compiler, "-print-libgcc-file-name"], text=True).strip()).parent


@functools.cache
def compute_cache_path(unit: TranslationUnit) -> Path:
    """The name hashes every input of the check. The object file is insufficient: it has no comments or local names."""
    dependency_command = [unit.compiler, *unit.flags, "-M", str(unit.source)]
    make_rule = subprocess.run(
        dependency_command, cwd=unit.directory, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    files = [unit.directory / name for name in shlex.split(make_rule.replace("\\\n", " "))[1:]] + [ROOT / ".clang-tidy"]
    flags = [flag.replace(str(ROOT), "") for flag in unit.flags]
    return (
        CACHE_DIRECTORY
        / hashlib.sha256("\n".join([get_tidy_version(), *flags, *map(compute_digest, files)]).encode()).hexdigest()
    )


def group_units(units: list[TranslationUnit]) -> list[list[TranslationUnit]]:
    """Groups the units that can share a unity file, largest group first."""
    groups: dict[object, list[TranslationUnit]] = defaultdict(list)
    # A using-directive affects the subsequent sources, so sources that have one are sorted last.
    for unit in sorted(units, key=lambda unit: "using namespace" in unit.source.read_text()):
        groups[unit if UNITY_BUILD_EXCLUSION_PATTERN.search(unit.source.read_text()) else unit.flags].append(unit)
    return sorted(groups.values(), key=len, reverse=True)


def find_internal_names(text: str) -> set[str]:
    return {
        first_name or subsequent_name
        for body in ANONYMOUS_NAMESPACE_PATTERN.findall(text)
        for first_name, subsequent_name in DECLARATION_PATTERN.findall(body)
    }


def rename_conflicting_names(texts: list[str]) -> list[str]:
    """Appends the source's index to internal names that several sources declare. Digits satisfy every naming rule."""
    declaration_counts = Counter(name for text in texts for name in find_internal_names(text))
    parts = []
    for index, text in enumerate(texts):
        for name in find_internal_names(text):
            if declaration_counts[name] > 1:
                text = re.sub(rf"(?<![./])(?<!->)(?<!std::)\b{name}\b", f"{name}{index}", text)
        # The directive resets readability-duplicate-include's list of included headers.
        parts.append(f"{text}\n#undef END_OF_SOURCE\n")
    return parts


def run_clang_tidy(file: Path, group: list[TranslationUnit]) -> str:
    include_flags = dict.fromkeys(f"-iquote{unit.source.parent}" for unit in group)
    command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(file), "--", *group[0].flags]
    command.insert(1, "--experimental-custom-checks")
    # The build already checks compiler warnings, and clang does not support all of GCC's flags.
    command += [*include_flags, "-w", "-ferror-limit=0", f"--gcc-install-dir={get_gcc_directory(group[0].compiler)}"]
    result = subprocess.run(command, cwd=group[0].directory, capture_output=True, text=True, check=False)
    return f"\n{result.stdout}{result.stderr}" if result.returncode else ""


def find_failing_units(group: list[TranslationUnit]) -> list[TranslationUnit]:
    """Concatenates the sources instead of including them, because some checks apply only to the main file."""
    parts = rename_conflicting_names([unit.source.read_text() for unit in group])
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unity_file:
        unity_file.write("".join(parts))
        unity_file.flush()
        diagnostics = run_clang_tidy(Path(unity_file.name), group)
    if not diagnostics:
        return []
    last_lines = list(itertools.accumulate(part.count("\n") for part in parts))
    lines = re.findall(rf"^{re.escape(unity_file.name)}:(\d+):\d+: error", diagnostics, re.MULTILINE)
    return list(dict.fromkeys(group[bisect.bisect_left(last_lines, int(line))] for line in lines)) or group


def lint_group(group: list[TranslationUnit]) -> None:
    """Creates a cache entry for each source that passes."""
    names = " ".join(str(unit.source.relative_to(ROOT)) for unit in group)
    if len(group) == 1:
        diagnostics = run_clang_tidy(group[0].source, group)
        print(f"clang-tidy {names}{diagnostics}", flush=True)
        if diagnostics:
            return
    elif failing_units := find_failing_units(group):
        for subgroup in [*([unit] for unit in failing_units), [unit for unit in group if unit not in failing_units]]:
            if subgroup:
                lint_group(subgroup)
        return
    else:
        print(f"clang-tidy {names}", flush=True)
    for unit in group:
        compute_cache_path(unit).touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("only", type=Path, nargs="*", default=[ROOT], help="files or directories; by default, all")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_intermixed_args()
    requested_paths = [path.resolve() for path in options.only]
    units = [
        unit for unit in load_units(options.build.resolve()) if any(map(unit.source.is_relative_to, requested_paths))
    ]
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        cache_paths = list(pool.map(compute_cache_path, units))
        list(
            pool.map(
                lint_group,
                group_units([unit for unit, cache_path in zip(units, cache_paths) if not cache_path.exists()]),
            )
        )
    passed_count = sum(cache_path.exists() for cache_path in cache_paths)
    print(f"clang-tidy: {passed_count} of {len(units)} sources passed")
    sys.exit(0 if 0 < passed_count == len(units) else 1)


if __name__ == "__main__":
    main()
