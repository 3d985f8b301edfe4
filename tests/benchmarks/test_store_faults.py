"""The short form of each fault check. A check asserts what must hold, and returns its figures."""

import pytest

from benchmarks.faults.store import CHECKS


@pytest.mark.parametrize("name", CHECKS)
def test_the_store_holds(name, tmp_path):
    assert CHECKS[name](tmp_path, short=True)
