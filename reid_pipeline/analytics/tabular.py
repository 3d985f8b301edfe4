"""Writing rows as CSV or Parquet, as they come. The first column is in seconds, and is also given as a `time`."""

import csv
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

from reid_pipeline.analytics.tables import inert, stamp

GROUP_ROWS = 50_000


def write_csv(path: Path, columns: Mapping[str, type], rows: Iterator[tuple], zone: ZoneInfo | None) -> int:
    """Returns the number of rows. With no zone the footage is undated, and `time` is the time since its start."""
    time = lru_cache(1)(lambda time_s: stamp(time_s, zone, "milliseconds"))
    written = 0
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", *columns])
        for row in rows:
            writer.writerow([time(row[0]), *map(inert, row)])
            written += 1
    return written


def write_parquet(path: Path, columns: Mapping[str, type], rows: Iterator[tuple], zone: ZoneInfo | None) -> int:
    """Returns the number of rows. With no zone the footage is undated, and `time` is null."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    kinds = {float: pa.float64(), int: pa.int64(), str: pa.string(), bool: pa.bool_()}
    time = "time", pa.timestamp("ms", zone.key if zone else "UTC")
    schema, written = pa.schema([time, *((name, kinds[kind]) for name, kind in columns.items())]), 0
    with path.open("wb") as file, ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, GROUP_ROWS)):
            times_ms = [zone and round(1000 * row[0]) for row in group]
            writer.write_batch(pa.record_batch([times_ms, *zip(*group, strict=True)], schema=schema))
            written += len(group)
    return written
