import json
import re

import pytest

from maf_core.settings import as_typed
from reid_pipeline.config import load_config
from reid_pipeline.config.editing import edited

TRIANGLE = ((0, 0), (90.5, 0), (90, 90))
ROWS = ((1e-05, 0, 0), (0, 1, -2.5), (0, 0, 1))
BLOCK = """\
---
# Our shop.

cameras:
  # The door.
  - id: 010   # as on its label
    source: "lobby.mp4"
    start: 2026-03-01T08:00:00+01:00
    homography:  # from March
      - [1, 0, 0]  # x
      # y is next
      - [0, 1, 0]
      - [0, 0, 1]
    zones:
      # It goes.
      old: [[0, 0], [9, 0], [9, 9]]  # for now
      # It stays.
      desk: [[0, 0], [8, 0], [8, 8]]

  # The other one.
  - id: no
    source: hall.mp4

# The end.
speed: fast
"""
FORMS = {
    "block": BLOCK,
    "windows": "\ufeff" + BLOCK.replace("\n", "\r\n"),
    "unindented": re.sub(r"(?m)^  ", "", BLOCK),
    "wide": re.sub(r"(?m)^  ", "    ", BLOCK),
    "flow": "cameras:\n  - {id: 010, source: a.mp4}\n  - {id: no, source: b/c}  # or live: rtsp://...\n",
    "flow over lines": "cameras: [  # all\n  {id: 010,  # one\n   source: a.mp4},\n  # two\n  {id: no, source: b}\n]",
    "json": json.dumps({"cameras": [{"id": "010", "source": "a.mp4"}, {"id": "no", "source": "b.mp4"}]}, indent=2),
    "blank key": "cameras:\n- id: 010\n  source: a\n  zones:  # none yet\n  # old: []\n- id: no\n  source: b\n",
    "shared zones": "cameras:\n- id: 010\n  source: a\n  zones: &z {old: [[0, 0], [9, 0], [9, 9]]}\n"
    "- id: no\n  source: b\n  zones: *z\n",
    "merged into another": "cameras:\n- &first\n  id: 010\n  source: a\n  zones: {old: [[0, 0], [9, 0], [9, 9]]}\n"
    "- <<: *first\n  id: no\n",
    "merged from another": "cameras:\n- &first\n  id: no\n  source: a\n  zones: {old: [[0, 0], [9, 0], [9, 9]]}\n"
    "- <<: *first\n  id: 010\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_only_the_named_keys_change_and_every_comment_stays(form, tmp_path):
    (file := tmp_path / "cameras.yaml").write_bytes(FORMS[form].encode())
    text, expected = as_typed(file.read_bytes(), ""), load_config(file).model_dump()
    index = [camera["id"] for camera in expected["cameras"]].index("010")
    names, own = ("till: #1", "null", "7", "é, [a]", "<<", "on"), ("cameras", index)
    changes = {(*own, "zones", name): TRIANGLE for name in names}
    changed = edited(text, changes | {(*own, "zones", "old"): None, (*own, "homography"): ROWS})

    camera = expected["cameras"][index]
    camera["zones"].pop("old", None)
    camera |= {"homography": ROWS, "zones": camera["zones"] | dict.fromkeys(names, TRIANGLE)}
    file.write_text(changed)
    assert load_config(file).model_dump() == expected
    assert sorted(re.findall(r"# .*\S", changed)) == sorted(re.findall(r"# .*\S", text))


def test_a_new_key_goes_above_the_next_cameras_comment_and_the_rest_is_as_typed():
    changed = edited(BLOCK, {("cameras", 0, "lines", "door"): TRIANGLE[:2]})
    assert changed == BLOCK.replace(
        "\n\n  # The other", "\n    lines:\n      door: [[0, 0], [90.5, 0]]\n\n  # The other"
    )
