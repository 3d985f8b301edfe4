"""Made-up datasets in the published layouts. Each person wears their own two colours."""

import json
import zlib

import av
import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat


def draw(path, person):
    colours = np.random.default_rng(person).integers(30, 220, (2, 1, 3)).repeat(20, 0)
    noise = np.random.default_rng(zlib.crc32(path.name.encode())).integers(8, size=(40, 20, 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((colours + noise).astype(np.uint8)).save(path)


def market(root):
    """People 1 to 6 train. People 7 and 8 are queries, and 9 is only in the gallery."""
    folders = {"bounding_box_train": range(1, 7), "query": (7, 8), "bounding_box_test": (0, 7, 8, 9)}
    for folder, people in folders.items():
        for person in people:
            for camera in (1, 2):
                for frame in (1, 2):
                    draw(root / folder / f"{person:04d}_c{camera}s1_{frame:06d}_00.jpg", person)
        (root / folder / "Thumbs.db").write_bytes(b"\0")
    draw(root / "bounding_box_test/-1_c1s1_000001_00.jpg.jpg", 99)
    return root


def mars(root):
    """People 1, 2, 7 and 9 train. People 3 and 4 are queries, after one junk tracklet."""
    (root / "info").mkdir(parents=True)
    for part, people in {"train": (1, 2, 7, 9), "test": (-1, 3, 4)}.items():
        names, table = [], []
        for person in people:
            for camera in (1,) if person < 0 else (1, 2):
                folder = "00-1" if person < 0 else f"{person:04d}"
                table.append([len(names) + 1, len(names) + 3, person, camera])
                for frame in (1, 2, 3):
                    names.append(f"{folder}C{camera}T0001F{frame:03d}.jpg")
                    draw(root / f"bbox_{part}" / folder / names[-1], abs(person))
        (root / f"info/{part}_name.txt").write_text("\r\n".join(names))
        savemat(root / f"info/tracks_{part}_info.mat", {f"track_{part}_info": np.array(table)})
    savemat(root / "info/query_IDX.mat", {"query_IDX": np.array([[2, 5]], np.uint16)})
    return root


def lsvid(root, lists="list_sequence", info="test/data"):
    for folder in (lists, info):
        (root / folder).mkdir(parents=True)
    for part, people in {"train": (1, 2), "test": (3, 4)}.items():
        lines = []
        for person in people:
            for track, camera in ((1, 3), (10, 12)):
                prefix = f"tracklet_{part}/{person:04d}/{person:04d}_{track}"
                lines.append(f"{prefix} {person}\n")
                for frame in (1, 2):
                    draw(root / f"{prefix}_{camera:02d}_{frame:04d}.jpg", person)
        (root / lists / f"list_seq_{part}.txt").write_text("".join(lines))
    with h5py.File(root / info / "info_test.mat", "w") as file:
        file["query"] = [[1.0, 4.0]]
    return root


def ilids_vid(root):
    """Six people, numbered with gaps as the real ones are."""
    for person in (1, 2, 4, 5, 8, 9):
        for camera in ("cam1", "cam2"):
            for frame in (9, 10):
                draw(root / f"i-LIDS-VID/sequences/{camera}/person{person:03d}/{camera}_{frame}.png", person)
    (folder := root / "train-test people splits").mkdir()
    rows = [np.roll(np.arange(1, 7), -split) for split in range(10)]
    savemat(folder / "train_test_splits_ilidsvid.mat", {"ls_set": np.array(rows, float)})
    return root


def prid(root):
    """The splits leave the fifth person out."""
    names = [f"person_{person:04d}" for person in range(1, 6)]
    for person, name in enumerate(names):
        for camera in ("cam_a", "cam_b"):
            draw(root / f"prid_2011/multi_shot/{camera}/{name}/0001.png", person)
    rows = [np.roll(names[:4], -split).tolist() for split in range(10)]
    (root / "splits_prid2011.json").write_text(json.dumps([{"train": row[:2], "test": row[2:]} for row in rows]))
    return root


def folder(root):
    for person, name in enumerate(("ann", "bob", "cy")):
        for camera in ("door", "hall"):
            for frame in (1, 2, 3, 10, 11):
                draw(root / name / camera / "0" / f"{frame}.png", person)
    return root


def mot(root, labels, camera="door", frames=3):
    """Frames of 96x96, ten a second, red on the left and blue on the right."""
    (root / "gt").mkdir(parents=True, exist_ok=True)
    (root / "gt" / f"{camera}.txt").write_bytes(labels.encode() if isinstance(labels, str) else labels)
    picture = np.zeros((96, 96, 3), np.uint8)
    picture[:, :48, 0] = picture[:, 48:, 2] = 255
    with av.open(str(root / f"{camera}.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 10, width=96, height=96)
        for _ in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return root
