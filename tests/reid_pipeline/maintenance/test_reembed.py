from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
import redis

import maf_core.embedder
from maf_core import InputError
from maf_core.checkpoint import save_checkpoint
from maf_core.config import MAFConfig
from maf_core.network.maf import MAF
from maf_core.weights import find_weights
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.records import encode_request
from reid_pipeline.identity.requests import Request
from reid_pipeline.identity.sighting import decode_sighting
from reid_pipeline.maintenance import reembed
from reid_pipeline.results import folder
from reid_pipeline.results.crops import CropTables
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.resuming import can_resume
from reid_pipeline.store import open_store, scripts
from reid_pipeline.store.redis import RedisStore
from tests.reid_pipeline.folders import (
    MODEL,
    asking,
    config,
    found,
    ids,
    live,
    record,
    recording,
    relinked,
    reopened,
    rows,
)
from tests.reid_pipeline.identity.script import Walk, cameras
from tests.reid_pipeline.pictured import look_in, pictured
from tests.training.conftest import TINY

NEW = "retrained"
WIDTH = 48  # the script's vectors have 32
VECTORS = dict(zip("ABCDEFGH", np.linalg.qr(np.random.default_rng(1).normal(size=(WIDTH, 8)))[0].T, strict=True))
NEW_LOOKS = {look: vector.astype(np.float32) for look, vector in VECTORS.items()}


class Killed(BaseException):
    pass


def embed(clips):
    return np.array([NEW_LOOKS[look_in(clip[0])] for clip in clips])


def move(*results, embed=embed):
    with ExitStack() as resources:
        (opened := reembed.Move(results, (), NEW, resources)).run(embed)
    return opened


def kill(*_):
    raise Killed


def three_walks(**options):
    walks = Walk("lobby", 0, ["A"] * 5), Walk("lobby", 1, ["B"] * 5, left=200), Walk("hall", 12, ["A"] * 5)
    return pictured(*walks, **options)


def look_of(vector):
    return next(look for look, own in NEW_LOOKS.items() if np.allclose(vector, own, atol=1e-6))


def gallery(results, url):
    """Each sighting's id and new look."""
    with closing(open_store(url, results / folder.DATABASE, NEW)) as store:
        sightings = [decode_sighting(record) for key, record in sorted(store.load().items()) if "sighting/" in key]
    return [(s.identity, look_of(s.embedding) if s.weight else None) for s in sightings]


def clip_looks(results):
    clips = rows(results, "SELECT embedding FROM clips ORDER BY track, time_s")
    return "".join(look_of(np.frombuffer(vector, "<f4")) if vector else "-" for (vector,) in clips)


def returning(look):
    """Somebody whom a run with the new weights sees."""
    footage = pictured(Walk("hall", 40, [look] * 3))
    return [
        replace(seen, startup=2, clips=tuple(replace(clip, embedding=NEW_LOOKS[look]) for clip in seen.clips))
        for seen in footage
    ]


def test_a_returning_person_keeps_their_id_under_the_new_weights(tmp_path, url):
    record(tmp_path, config(store=url), three_walks())
    events = (tmp_path / folder.EVENTS).read_text()
    assert move(tmp_path).clips == 15
    assert (ids(tmp_path), clip_looks(tmp_path)) == ([1, 2, 1], "AAAAABBBBBAAAAA")
    assert gallery(tmp_path, url) == [(1, "A"), (2, "B"), (1, "A")]
    assert (tmp_path / folder.EVENTS).read_text() == events
    with reopened(tmp_path) as site:
        later = [event for seen in returning("B") for event in site.add(seen)]
    assert [(event.kind, event.identity) for event in later] == [("matched", 2)]
    assert not move(tmp_path).is_needed


def test_the_old_weights_are_refused_afterwards_by_a_message_that_names_reembed(tmp_path, url):
    record(tmp_path, config(store=url), three_walks())
    move(tmp_path)
    with pytest.raises(InputError, match=r"another model.*reid-pipeline reembed"):
        open_store(url, tmp_path / folder.DATABASE, MODEL)
    with closing(folder.open_results(tmp_path)) as database:
        settings = database.meta()["settings"]
    assert can_resume(tmp_path, settings | {"model": {"weights": NEW}}, live=False)
    with pytest.raises(InputError, match=r"model\.weights differs.*reid-pipeline reembed"):
        can_resume(tmp_path, settings | {"model": {"weights": MODEL}}, live=False)


def test_a_correction_still_holds_and_can_be_undone(tmp_path, url):
    record(tmp_path, config(store=url), pictured(Walk("lobby", 0, ["A"] * 5), Walk("hall", 12, ["B"] * 5)))
    name = asking(tmp_path).merge(1, 2)
    move(tmp_path)
    relinked(tmp_path)
    assert ids(tmp_path) == [1, 1]
    asking(tmp_path).undo(name)
    assert ids(tmp_path) == [1, 2]


@pytest.mark.parametrize("step", ["embedding", "the store's switch", "the folder's switch"])
def test_after_a_kill_the_same_command_goes_on_and_embeds_nothing_twice(tmp_path, url, step, monkeypatch):
    record(tmp_path, config(store=url), three_walks())
    before, embedded = rows(tmp_path, "SELECT * FROM clips"), []

    def counting(clips, dies=False):
        if dies and embedded:
            raise Killed
        embedded.extend(clips)
        return embed(clips)

    monkeypatch.setattr(reembed, "CLIPS_AT_ONCE", 4)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(CropTables, "finish_staging", kill)
        if step == "the store's switch":
            patch.setattr(reembed.NewVectors, "observations", lambda _: map(kill, [0]))
        move(tmp_path, embed=lambda clips: counting(clips, dies=step == "embedding"))
    assert rows(tmp_path, "SELECT * FROM clips") == before
    move(tmp_path, embed=counting)
    assert (len(embedded), clip_looks(tmp_path)) == (15, "AAAAABBBBBAAAAA")
    assert gallery(tmp_path, url) == [(1, "A"), (2, "B"), (1, "A")]


def test_forget_reaches_the_vectors_that_a_killed_move_left(tmp_path, url, monkeypatch):
    record(tmp_path, config(store=url), three_walks())
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(reembed.NewVectors, "observations", lambda _: map(kill, [0]))
        move(tmp_path)
    theirs = {NEW_LOOKS["A"].tobytes()[:32]}
    assert found(theirs, tmp_path) and (not url or found(theirs, url=url))
    asking(tmp_path).forget(1)
    assert not found(theirs, tmp_path, url=url)
    move(tmp_path)
    assert gallery(tmp_path, url) == [(2, "B")]


def test_a_forget_that_comes_meanwhile_is_carried_out(tmp_path, url):
    record(tmp_path, config(store=url), three_walks())

    def interrupted(clips):
        with closing(open_store(url, tmp_path / folder.DATABASE, MODEL)) as store:
            store.submit("meanwhile", encode_request(Request("forget", "", (1,), Ledger(), store.head().events, 0)))
        return embed(clips)

    move(tmp_path, embed=interrupted)
    assert ids(tmp_path) == [2]
    assert not found({NEW_LOOKS["A"].tobytes()[:32]}, tmp_path, url=url)


def test_clips_with_no_crops_lose_their_embeddings_and_keep_their_ids(tmp_path, url):
    record(tmp_path, config(store=url), three_walks(uncropped={1}))
    moved = move(tmp_path)
    assert (moved.clips, moved.uncropped_clips, moved.uncropped_sightings) == (10, 5, 1)
    assert clip_looks(tmp_path) == "-----BBBBBAAAAA"
    assert gallery(tmp_path, url) == [(1, None), (2, "B"), (1, "A")]
    relinked(tmp_path)
    assert ids(tmp_path) == [1, 2, 1]


def test_an_expired_embedding_is_not_brought_back(tmp_path):
    record(tmp_path, config(), three_walks())
    with closing(ResultsDatabase(tmp_path / folder.DATABASE)) as database, database.connection as db:
        db.execute("UPDATE clips SET embedding = NULL WHERE track = 2")
    assert move(tmp_path).uncropped_clips == 0
    assert clip_looks(tmp_path) == "AAAAA-----AAAAA"


def test_what_was_queued_and_not_linked_is_linked_and_moved(tmp_path, url):
    with recording(tmp_path, config(store=url)) as site:
        for seen in three_walks():
            site.replica.keep([seen])
            site.store.append(seen)
    move(tmp_path)
    assert gallery(tmp_path, url) == [(1, "A"), (2, "B"), (1, "A")]


def two_folders(tmp_path, url):
    footage = three_walks()
    for name in "lobby", "hall":
        record(tmp_path / name, config(store=url, cameras=cameras(name)), [o for o in footage if o.camera == name])
    return tmp_path / "lobby", tmp_path / "hall"


def test_folders_that_share_a_redis_move_together(tmp_path, redis_url, monkeypatch):
    monkeypatch.setattr(RedisStore, "kept", RedisStore.kept._replace(observations=0))
    lobby, hall = two_folders(tmp_path, redis_url)
    with ExitStack() as resources:
        assert reembed.Move([lobby], (), NEW, resources).uncropped_sightings == 1
    assert move(lobby, hall).uncropped_sightings == 0
    assert gallery(lobby, redis_url) == [(1, "A"), (2, "B"), (1, "A")]
    assert (clip_looks(lobby), clip_looks(hall)) == ("AAAAABBBBB", "AAAAA")


def test_another_machines_folder_follows_later(tmp_path, redis_url):
    lobby, hall = two_folders(tmp_path, redis_url)
    assert move(lobby).uncropped_sightings == 0  # Redis still has the hall's crops
    assert gallery(lobby, redis_url) == [(1, "A"), (2, "B"), (1, "A")]
    move(hall)
    assert (ids(hall), clip_looks(hall)) == ([1], "AAAAA")


def test_a_live_folder_that_was_behind_copies_only_new_vectors(tmp_path, redis_url):
    live(behind := tmp_path / "behind", config(store=redis_url), [])
    live(ahead := tmp_path / "ahead", config(store=redis_url), three_walks())
    move(ahead)
    move(behind)
    assert (ids(behind), clip_looks(behind)) == ([1, 2, 1], "AAAAABBBBBAAAAA")


def test_a_gallery_in_use_is_refused_and_stays_as_it_is(tmp_path, redis_url, monkeypatch):
    monkeypatch.setattr(reembed, "LEASE_WAIT_S", 0)
    record(tmp_path, config(store=redis_url), three_walks())
    with closing(open_store(redis_url, "", MODEL)) as other:
        before = other.load()
        other.acquire()
        with pytest.raises(InputError, match="another process is using"):
            move(tmp_path, embed=kill)
    with closing(open_store(redis_url, "", MODEL)) as other:

        def fed_meanwhile(clips):
            other.append(replace(three_walks()[0], startup=2))
            return embed(clips)

        with pytest.raises(InputError, match="another process is using"):
            move(tmp_path, embed=fed_meanwhile)
        assert other.load() == before
    with redis.from_url(redis_url) as server:
        assert not server.exists(*(f"reid:{name}" for name in scripts.KEY_TYPES if name.startswith("next_")))


def test_the_wrong_redis_and_unrelated_folders_are_refused(tmp_path, redis_url):
    record(tmp_path / "shared", config(store=redis_url), three_walks())
    record(tmp_path / "own", config(), three_walks())
    with pytest.raises(InputError, match="does not share a Redis"):
        move(tmp_path / "shared", tmp_path / "own")
    with pytest.raises(InputError, match="no longer holds the events"), ExitStack() as resources:
        reembed.Move([tmp_path / "shared"], ["store_prefix=other"], NEW, resources)


def test_the_command_asks_before_it_drops_an_embedding(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(maf_core.embedder, "suits_openvino", lambda device: False)  # compiling takes long
    save_checkpoint(MAF(MAFConfig(**TINY)), weights := tmp_path / "new.safetensors", steps=1)
    record(results := tmp_path / "results", config(), three_walks(uncropped={1}))
    command, widths = (
        ("reembed", results, "--set", f"model.weights={weights}"),
        "SELECT length(embedding) / 4 FROM clips",
    )
    with folder.locked(results):
        assert "a run is writing here" in cli(*command, status=2).output
    assert "5 clips and 1 of the gallery's sightings have no stored crops" in cli(*command, status=2).output
    assert set(rows(results, widths)) == {(32,)}
    assert "Moved 10 clips" in cli(*command, "--drop-uncropped").output
    assert set(rows(results, widths)) == {(None,), (TINY["width"],)}
    open_store(None, results / folder.DATABASE, find_weights(weights).fingerprint).close()
    assert "Nothing to do" in cli(*command).output
