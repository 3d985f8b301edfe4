"""Readers for the published layouts and for users' own data."""

from pathlib import Path

from maf_training.datasets.folder import read_folder
from maf_training.datasets.market import read_market, read_market_clips
from maf_training.datasets.mot import read_mot
from maf_training.datasets.types import Dataset

READERS = {
    "market1501": read_market,
    "market1501-clips": read_market_clips,
    "folder": read_folder,
    "mot": read_mot,
}


def read_dataset(layout: str, root: Path) -> Dataset:
    return READERS[layout](root)
