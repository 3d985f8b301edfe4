import os
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from reid_pipeline.sqlite import connect
from tests.reid_pipeline.folders import asking, config, filmed, ids, live, record, relinked, rows
from tests.reid_pipeline.identity.script import Walk

FOOTAGE = filmed(Walk("lobby", 0, ["A"] * 4), Walk("hall", 10, ["B"] * 4))


def test_a_checkpoint_waits_for_another_connections_write(tmp_path):
    order = []
    with closing(connect(tmp_path / "a.db")) as writer, closing(connect(tmp_path / "a.db")) as other:
        with writer:
            (thread := threading.Thread(target=lambda: order.append(other.empty_log(0)))).start()
            thread.join(0.2)
            order.append("written")
        thread.join()
    assert order == ["written", True]


def test_a_network_disk_gets_no_write_ahead_log(tmp_path, monkeypatch):
    disks = [
        SimpleNamespace(mountpoint=str(at), fstype=kind, opts="rw") for at, kind in ((tmp_path, "nfs4"), ("/", "ext4"))
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: disks)
    live(tmp_path, config(), FOOTAGE)
    asking(tmp_path).forget(1)
    assert (relinked(tmp_path), rows(tmp_path, "PRAGMA journal_mode")) == ([2], [("delete",)])


@pytest.mark.parametrize("command", [["relink"], ["search", "--like", 1], ["forget", 1], ["export-dataset"]])
def test_a_damaged_page_is_bad_input_with_a_remedy(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    record(results := tmp_path / "results", config(), FOOTAGE)
    pages = rows(results, "SELECT rootpage FROM sqlite_master WHERE tbl_name IN ('clips', 'crops') AND rootpage > 0")
    with (results / "results.db").open("r+b") as file:
        for (page,) in pages:
            file.seek(4096 * (page - 1))
            file.write(bytes(4096))
    assert "is damaged; restore it" in cli(command[0], results, *command[1:], status=2).stderr


def test_read_only_results_are_searched_and_reported_and_left_untouched(cli, tmp_path, monkeypatch):
    record(results := tmp_path / "results", config(), FOOTAGE)
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    changed_ns = results.stat().st_mtime_ns
    assert '"identity": 2' in cli("search", results, "--like", 1, "--json").stdout
    assert "2 visitors" in cli("report", results, "-o", tmp_path / "report.html").stdout
    assert results.stat().st_mtime_ns == changed_ns  # no file came or went
    assert ids(results) == [1, 2]
