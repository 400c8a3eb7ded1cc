"""The stored reference: what random frames, labelled from scratch, gave with posepick 0.1.0.

benchmarks/accuracy/reference.py measures it, and writes reference.csv.
"""

import csv
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from posepick.bench.datasets import labels_file
from posepick.bench.summary import BenchRun

TABLE = Path(__file__).with_name("reference.csv")
NAME = "reference"


@dataclass(frozen=True)
class Reference:
    runs: list[BenchRun]
    partial: bool
    """Whether some subjects in view have no label."""


def labels_digest(folder: Path) -> str:
    """What the table knows a set by."""
    return sha256(labels_file(folder).read_bytes()).hexdigest()[:12]


def stored_reference(folder: Path) -> Reference | None:
    digest = labels_digest(folder)
    with TABLE.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["digest"] == digest]
    return Reference(list(map(run_of, rows)), rows[0]["partial"] == "1") if rows else None


def run_of(row: dict[str, str]) -> BenchRun:
    seed, labels, subjects, clicks = (int(row[name]) for name in ("seed", "labels", "subjects", "clicks"))
    error, ap, pck, recall = (float(row[name]) for name in ("error", "ap", "pck", "recall"))
    return BenchRun(NAME, seed, labels, subjects, error, ap, pck, recall, None, None, [], clicks)
