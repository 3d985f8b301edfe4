import threading

import pytest

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.linker import Linker
from reid_pipeline.linking import service
from reid_pipeline.linking.service import LinkService
from reid_pipeline.results import folder
from reid_pipeline.runner.recorded.threads import Ahead
from reid_pipeline.store.redis import RedisStore
from tests.reid_pipeline.identity.script import Walk, observations


def test_a_standby_takes_over_and_ends_with_the_same_events(unbroken, redis_url):
    database = folder.open_results(unbroken)
    observations, stores = list(database.observations.all()), [RedisStore(redis_url, "model", 600) for _ in range(2)]
    first, standby = (LinkService(store, SiteConfig()) for store in stores)
    for observation in observations[:8]:
        stores[1].append(observation)
        assert (first.step(stores[1].head()), standby.step(stores[1].head())) == (True, False)
    stores[0].close()
    for observation in observations[8:]:
        stores[1].append(observation)
        assert (standby.step(stores[1].head()), first.step(stores[1].head())) == (True, False)
    linked = [(event.kind, event.identity, event.track.camera) for _, event in stores[1].events(0, 99)]
    assert linked == [
        ("new", 1, "entrance"),
        ("new", 2, "entrance"),
        ("matched", 2, "corridor"),
        ("matched", 1, "corridor"),
    ]


def test_the_lease_is_renewed_while_a_large_gallery_links(monkeypatch, redis_url):
    store, renewed, waits = RedisStore(redis_url, "model"), threading.Event(), []
    linking, (first, second, *_) = LinkService(store, SiteConfig()), observations(Walk("hall", 0, "AA"))
    store.append(first)
    linking.step(store.head())

    def link_slowly(linker, observation):
        monkeypatch.setattr(store, "acquire", renewed.set)
        waits.append(renewed.wait(30))
        return []

    monkeypatch.setattr(Linker, "link", link_slowly)
    monkeypatch.setattr(service, "LARGE", 0)
    monkeypatch.setattr(service, "RENEW_S", 0.01)
    store.append(second)
    assert linking.step(store.head()) and waits == [True]


def test_a_cameras_failure_reaches_the_reader_after_what_came_before():
    read = []
    with pytest.raises(ZeroDivisionError):
        for item in Ahead((1 / number for number in (1, 2, 0)), threading.Event()):
            read.append(item)
    assert read == [1, 0.5]
