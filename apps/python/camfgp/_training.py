"""Training and evaluation. Their keywords come from the library's option tables, as the command line's flags do."""

import json
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _core
from ._clouds import CloudLike, FilePath, write
from ._core import Error

DatasetLike = FilePath | Iterable[CloudLike | tuple[CloudLike, CloudLike]]
ProgressCallback = Callable[[str], object] | None


def print_progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def create_log_callback(progress: ProgressCallback) -> Callable[[bytes], None]:
    def log_message(message: bytes) -> None:
        if progress:
            for line in message.decode(errors="replace").splitlines():
                progress(line)

    return log_message


def prepare_dataset_directory(data: DatasetLike, temporary_directory: Path) -> Path:
    """Returns `data` if it is a path. Otherwise writes its clouds or pairs to `temporary_directory`."""
    if isinstance(data, str | os.PathLike):
        return Path(data)
    items = list(data)
    if len({isinstance(item, tuple) for item in items}) != 1:
        raise Error("the data must be clouds, or else (scan, truth) tuples, and not empty")
    for index, item in enumerate(items):
        clouds = zip(("partial", "complete"), item, strict=True) if isinstance(item, tuple) else [("", item)]
        for subdirectory, cloud in clouds:
            write(temporary_directory / subdirectory / f"{index:08}.ply", cloud)
    return temporary_directory


@contextmanager
def override_thread_count(thread_count: int | None) -> Iterator[None]:
    if thread_count is None:
        yield
        return
    previous_count = _core.get_thread_count()
    _core.set_threads(thread_count)
    try:
        yield
    finally:
        _core.set_threads(previous_count)


@contextmanager
def defer_termination() -> Iterator[None]:
    """Turns an unhandled SIGTERM or SIGHUP into an exception, on which a run saves, and then delivers the signal."""
    received_signals: list[int] = []

    def raise_exit(signal_number: int, _frame: object) -> None:
        received_signals.append(signal_number)
        if len(received_signals) == 1:
            raise SystemExit(128 + signal_number)

    # Python lets only the main thread install a handler.
    candidates = [signal.SIGTERM, signal.SIGHUP] if threading.current_thread() is threading.main_thread() else []
    deferred_signals = [candidate for candidate in candidates if signal.getsignal(candidate) == signal.SIG_DFL]
    try:
        for signal_number in deferred_signals:
            signal.signal(signal_number, raise_exit)
        yield
    finally:
        for signal_number in deferred_signals:
            signal.signal(signal_number, signal.SIG_DFL)
        if received_signals:
            signal.raise_signal(received_signals[0])


def train(
    data: DatasetLike | None = None,
    run: FilePath | None = None,
    *,
    target: FilePath | Iterable[CloudLike] | None = None,
    progress: ProgressCallback = print_progress,
    device: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Trains into the directory `run`, and returns the JSON of `camfgp train`, whose "model" is the file to open.

    `data` is a directory, complete shapes, or (scan, ground truth) tuples; `target` is HOTN's unlabeled scans. The
    options are those of `camfgp train`: steps=500, time="30m", from_="shipped", hotn=False, resume=True. `progress`
    receives each line of the log. After KeyboardInterrupt, or an exception from `progress`, the run is saved and can
    be resumed. config=FILE or config=RUN supplies every argument that is not passed.
    """
    if options.get("config") is not None:
        runtime_options = _core.read_runtime_options(options["config"])
        device = device or runtime_options.get("device")
        precision = precision or runtime_options.get("precision")
        if threads is None and "threads" in runtime_options:
            threads = int(runtime_options["threads"])
    if isinstance(level_weights := options.get("level_weights"), list | tuple):
        options["level_weights"] = ",".join(map(str, level_weights))
    with defer_termination(), override_thread_count(threads), tempfile.TemporaryDirectory() as temporary_directory:
        if target is not None:
            options["target"] = prepare_dataset_directory(target, Path(temporary_directory, "target"))
        directory = None if data is None else prepare_dataset_directory(data, Path(temporary_directory, "data"))
        log_callback = create_log_callback(progress)
        result = _core.train(directory, run, options, device or "auto", precision or "auto", log_callback)
    return dict(json.loads(result))


def evaluate(
    data: DatasetLike,
    *,
    progress: ProgressCallback = print_progress,
    device: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Evaluates model=FILE or predictions=DIRECTORY, with the options and the JSON of `camfgp eval`.

    Either may be a list, which compares them.
    Shapes or pairs that are passed as arrays are all evaluated, unless `split` is set.
    """
    if not isinstance(data, str | os.PathLike):
        options.setdefault("split", "all")
    with override_thread_count(threads), tempfile.TemporaryDirectory() as temporary_directory:
        directory = prepare_dataset_directory(data, Path(temporary_directory, "data"))
        log_callback = create_log_callback(progress)
        result = _core.evaluate(directory, options, device or "auto", precision or "auto", log_callback)
    return dict(json.loads(result))
