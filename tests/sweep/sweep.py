"""Times every command, format, metric and interface at two sizes, and prints a table."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from cases import CASE_GROUPS, BenchmarkCase
from inputs import get_or_create_input

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
# Limits for a tenfold input size. The time limit exceeds 10 to allow for sorting and cache misses.
MAX_TIME_RATIO, MAX_MEMORY_RATIO, MAX_STREAMING_MEMORY_RATIO = 15, 11, 1.5
TABLE_HEADER = "| Command | Size | Wall, ms | CPU, ms | Memory, MB | |\n|---|--:|--:|--:|--:|---|"


@dataclass(frozen=True)
class Measurement:
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


class CommandError(Exception):
    pass


def expand_arguments(case: BenchmarkCase, size: int, input_directory: Path) -> list[str]:
    def expand_token(token: str) -> str:
        if not token.startswith("@"):
            return re.sub(r"\bN\b", str(size), token)
        name, _, fixed_size = token[1:].partition(":")
        return str(get_or_create_input(name, int(fixed_size or size), input_directory))

    return [expand_token(token) for token in case.command.split()]


def measure_command(command: list[str]) -> Measurement:
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        # A child process inherits its parent's peak memory, so the small program `time` launches the command.
        child = subprocess.Popen(["time", "-qf%M", *command], cwd=directory, stdout=subprocess.DEVNULL, stderr=stderr)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - start
        stderr.seek(0)
        *error_lines, kibibytes = stderr.read().splitlines()
    if child.returncode != 0:
        raise CommandError(error_lines[-1] if error_lines else "no message")
    return Measurement(wall_seconds, usage.ru_utime + usage.ru_stime, int(kibibytes) * 1024 / 1e6)


def measure_case(case: BenchmarkCase, size: int, input_directory: Path, options: argparse.Namespace) -> Measurement:
    arguments = expand_arguments(case, size, input_directory)
    if arguments[0] == "call":
        command = [
            sys.executable,
            str(SCRIPT_DIRECTORY.parent / "packages" / "one_call.py"),
            *arguments[1:],
            options.threads,
        ]
    else:
        command = [str(options.program.resolve()), *arguments, "--device", "cpu", "--threads", options.threads]
    if options.show:
        print(*command, file=sys.stderr)
    measurements = [measure_command(command)]
    # Short runs have high variance, so they are repeated.
    while len(measurements) < 3 and sum(measurement.cpu_seconds for measurement in measurements) < 0.3:
        measurements.append(measure_command(command))
    return min(measurements, key=lambda measurement: measurement.cpu_seconds)


def format_violations(case: BenchmarkCase, baseline: Measurement, scaled: Measurement) -> str:
    ratios = {
        "time": (scaled.cpu_seconds / baseline.cpu_seconds, MAX_TIME_RATIO),
        "memory": (
            scaled.megabytes / baseline.megabytes,
            MAX_STREAMING_MEMORY_RATIO if case.is_streaming else MAX_MEMORY_RATIO,
        ),
    }
    return ", ".join(
        f"**{resource} {ratio:.1f}x**" for resource, (ratio, max_ratio) in ratios.items() if ratio > max_ratio
    )


def measure_row(case: BenchmarkCase, input_directory: Path, options: argparse.Namespace) -> str:
    prefix = f"| `{case.command.replace('@', '')}` | {f'{case.size:,} {case.unit}' if case.size else ''} |"
    try:
        measurements = [
            measure_case(case, size, input_directory, options) for size in sorted({case.size, 10 * case.size})
        ]
    except CommandError as error:
        print(f"{case.command}: {error}", file=sys.stderr)
        return f"{prefix} | | | **failed** |"
    columns = zip(
        *(
            (1000 * measurement.wall_seconds, 1000 * measurement.cpu_seconds, measurement.megabytes)
            for measurement in measurements
        )
    )
    cells = [" → ".join(f"{value:,.0f}" for value in column) for column in columns]
    return f"{prefix} {' | '.join(cells)} | {format_violations(case, measurements[0], measurements[-1])} |"


def run_sweep(input_directory: Path, options: argparse.Namespace) -> str:
    lines = []

    def emit_line(line: str) -> None:
        lines.append(f"{line}\n")
        print(line, flush=True)

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    emit_line(f"\n{processor[0]}, with `--threads {options.threads}`. Each cell is the base size → ten times that.")
    for group, cases in CASE_GROUPS.items():
        selected_cases = [
            case for case in cases if re.search(options.only, f"{group}: {case.command.replace('@', '')}")
        ]
        if selected_cases:
            emit_line(f"\n### {group}\n\n{TABLE_HEADER}")
        for case in selected_cases:
            emit_line(measure_row(case, input_directory, options))
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    exclusive_group = parser.add_mutually_exclusive_group()
    exclusive_group.add_argument(
        "--only", default="", metavar="REGEX", help='run the rows whose "group: command" matches'
    )
    exclusive_group.add_argument("--into", type=Path, metavar="FILE", help="write the tables to this Markdown file")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--inputs", type=Path, metavar="DIRECTORY", help="keep the inputs here for the next run")
    parser.add_argument("--show", action="store_true", help="print each command in full, as for a profiler")
    options = parser.parse_args()
    os.environ["CAMFGP_BUILD"] = str(options.program.resolve().parent)
    with tempfile.TemporaryDirectory() as temporary_directory:
        input_directory = (options.inputs or Path(temporary_directory)).resolve()
        input_directory.mkdir(exist_ok=True)
        tables = run_sweep(input_directory, options)
    if options.into:
        options.into.write_text(tables)


if __name__ == "__main__":
    main()
