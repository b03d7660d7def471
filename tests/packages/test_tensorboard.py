"""Reads a run with TensorBoard's own reader."""

import csv
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support import BUILD_DIRECTORY, capture_output, write_tiny_config


def test_tensorboard_reads_every_column_of_the_log(tmp_path: Path) -> None:
    program, data, run = BUILD_DIRECTORY / "camfgp", tmp_path / "data", tmp_path / "run"
    capture_output(program, "synth", "-o", data, "--count", "12")
    options = ["--arch", str(write_tiny_config(tmp_path)), "--steps", "4", "--batch", "2", "--validate-every", "2"]
    capture_output(program, "train", data, "-o", run, *options, "--validation-size", "1", "--pause-after", "1")
    # A killed process may leave an incomplete record, which must not hide the later ones.
    with (run / "events.out.tfevents.camfgp").open("ab") as file:
        file.write(b"\x40\x00\x00")
    capture_output(program, "train", data, "-o", run, "--resume")

    events = EventAccumulator(str(run)).Reload()
    rows = list(csv.DictReader((run / "log.csv").read_text().splitlines()))
    columns = {tag: "loss" if tag == "loss/total" else tag.replace("/", "_") for tag in events.Tags()["scalars"]}
    assert set(columns.values()) == set(rows[0]) - {"step", "seconds"}
    assert {"loss/hotn", "gradient_norm", "validation/f_score"} <= set(columns)
    for tag, column in columns.items():
        expected = {int(row["step"]): float(row[column]) for row in rows if row[column]}
        assert [event.step for event in events.Scalars(tag)] == list(expected)
        assert [event.value for event in events.Scalars(tag)] == pytest.approx(list(expected.values()), rel=1e-5)
