import pytest


@pytest.fixture(params=["embedded", "redis"])
def url(request):
    """The config's `store`, for each kind."""
    return request.getfixturevalue("redis_url") if request.param == "redis" else None
