"""How often a crop from one camera finds the same person in another.

python -m benchmarks.search SCENE RESULTS

SCENE has cameras.yaml and gt/<camera>.txt, and RESULTS is a run on it. Each labelled person in each camera gives
crops, evenly spaced through their labelled frames whether or not they are hidden there. Each crop is saved as a JPEG
and searched for in every other camera that saw that person. An answer is right if the sighting that it shows is that
person's by the labels.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
import supervision as sv
from PIL import Image

from reid_pipeline import load_config
from reid_pipeline.analytics.photo import embed_photo
from reid_pipeline.analytics.reader import Reader, reading
from reid_pipeline.analytics.search import Match, Search
from reid_pipeline.results.mot import corners, read_mot
from reid_pipeline.video.decode import decode, open_video

CROPS = 5
SAME_BOX_IOU = 0.3


def crops(source: str, labels: np.ndarray) -> Iterator[tuple[int, bytes]]:
    wanted = defaultdict(list)
    for person in np.unique(labels[:, 1]):
        own = labels[labels[:, 1] == person]
        for row in own[np.argsort(own[:, 0])][((np.arange(CROPS) + 0.5) / CROPS * len(own)).astype(int)]:
            wanted[row[0]].append(row)
    with open_video(source) as video:
        for frame in decode(video):
            for row in wanted[frame.number]:
                box = sv.clip_boxes(corners(row[None]), (frame.width, frame.height))[0].tolist()
                Image.fromarray(frame.pixels(frame.width, frame.height)).crop(box).save(jpeg := BytesIO(), "JPEG")
                yield int(row[1]), jpeg.getvalue()


def person_in(reader: Reader, match: Match, labels: np.ndarray) -> int | None:
    """Whom most of the sighting's boxes lie on."""
    sighting = next(
        reader.sightings("identity = ? AND camera = ? AND start_s = ?", match.identity, match.camera, match.start_s)
    )
    query = (
        "SELECT frame, x1, y1, x2, y2 FROM boxes JOIN observations ON observation = id WHERE source = ? AND track = ?"
    )
    values = sighting.source, sighting.track, sighting.start_s, sighting.end_s
    votes = Counter()
    for frame, *box in reader.db.execute(f"{query} AND boxes.time_s BETWEEN ? AND ?", values):
        here = labels[labels[:, 0] == frame]
        overlaps = sv.box_iou_batch(np.array([box]), corners(here))[0]
        votes[int(here[overlaps.argmax(), 1]) if overlaps.max(initial=0) > SAME_BOX_IOU else None] += 1
    return votes.most_common(1)[0][0] if votes else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", type=Path)
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    config = load_config(arguments.scene / "cameras.yaml")
    labels = {camera.id: read_mot(arguments.scene / "gt" / f"{camera.id}.txt") for camera in config.cameras}
    ranks, listed = defaultdict(list), []
    with reading(arguments.results, config) as reader:
        searches = {camera: Search(reader, 1000, camera) for camera in labels}
        for camera in config.cameras:
            for person, jpeg in crops(camera.source, labels[camera.id]):
                embedding = embed_photo(jpeg, "crop", None, config.model, reader.fingerprint())
                for other in (other for other in labels if other != camera.id and person in labels[other][:, 1]):
                    shown = [person_in(reader, m, labels[other]) for m in searches[other].by_embedding(embedding)]
                    ranks[person, camera.id, other].append(shown.index(person) + 1 if person in shown else np.inf)
                    listed.append(len(shown))
    table = np.array(list(ranks.values()))
    print(f"{len({key[0] for key in ranks})} people, in {len(table)} cases of a person, a camera and another")
    print(f"{np.mean(listed):.0f} ids to choose from on average")
    for name, chosen in ("the middle crop", table[:, CROPS // 2]), (f"each of {CROPS} crops", table):
        first, three = np.mean(chosen == 1), np.mean(chosen <= 3)
        print(f"{name}: first {first:.0%}, among the first three {three:.0%} of {chosen.size}")
    for pair in sorted({key[1:] for key in ranks}):
        own = np.array([found for key, found in ranks.items() if key[1:] == pair])
        print(f"{pair[0]} to {pair[1]}, {len(own)} people: {np.mean(own <= 3):.0%} of crops among the first three")


if __name__ == "__main__":
    main()
