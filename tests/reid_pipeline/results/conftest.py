from contextlib import closing

import pytest

from reid_pipeline.results.database import ResultsDatabase


@pytest.fixture
def database(tmp_path):
    """With one source: start-up 1 of `lobby`."""
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        database.add_source("lobby", 1, (0, 10))
        yield database
