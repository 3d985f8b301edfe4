"""How the results and the embedded store, which share a file, open it."""

import sqlite3
from pathlib import Path

BUSY_S = 120.0  # another connection's longest write is a VACUUM
WAL_BYTES = 16 << 20  # what the log shrinks to after a large write

# With secure_delete, what is deleted or has expired is overwritten with zeros.
PRAGMAS = f"""
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = {WAL_BYTES};
"""


def connect(path: Path | str) -> sqlite3.Connection:
    """One thread at a time may use it. A transaction takes the write lock as it begins, so it never has to retry."""
    return sqlite3.connect(path, timeout=BUSY_S, isolation_level="IMMEDIATE", check_same_thread=False)
