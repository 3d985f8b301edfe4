"""A labelled scene in forms that should be no harder, since one run on one short scene is mostly luck."""

import shutil
import subprocess
from pathlib import Path

import av
import numpy as np
import yaml

FORMS = "plain", "mirrored", "backward", "late", "tinted"
GAINS = (1.1, 1.0, 0.85), (0.8, 0.85, 0.95), (1.0, 1.1, 1.05)  # of red, green and blue, for each camera in turn
FRAME, LEFT, WIDTH = 0, 2, 4  # columns of the labels


def write_form(form: str, scene: Path, folder: Path) -> None:
    """Needs the ffmpeg program. The config is written last, so a folder that has one is whole."""
    if form == "plain":
        shutil.copytree(scene, folder, dirs_exist_ok=True)
        return
    site = yaml.safe_load((scene / "cameras.yaml").read_text())
    (folder / "gt").mkdir(parents=True, exist_ok=True)
    for turn, camera in enumerate(site["cameras"]):
        video, labels = scene / camera["source"], np.loadtxt(scene / "gt" / f"{camera['id']}.txt", delimiter=",")
        with av.open(video) as opened:
            width, frames = opened.streams.video[0].width, opened.streams.video[0].frames
        filters = {
            "mirrored": "hflip",
            "backward": "reverse",
            "late": f"trim=start_frame={frames // 3},setpts=PTS-STARTPTS",
            "tinted": "colorchannelmixer=rr={}:gg={}:bb={}".format(*GAINS[turn % len(GAINS)]),
        }
        if form == "mirrored":
            labels[:, LEFT] = width - labels[:, LEFT] - labels[:, WIDTH]
            if "homography" in camera:
                camera["homography"] = [[-x, y, w + width * x] for x, y, w in camera["homography"]]
        labels[:, FRAME] = frames + 1 - labels[:, FRAME] if form == "backward" else labels[:, FRAME]
        labels[:, FRAME] -= frames // 3 * (form == "late")
        np.savetxt(folder / "gt" / f"{camera['id']}.txt", labels[labels[:, FRAME] > 0], "%g", ",")
        camera["source"] = f"{camera['id']}.mp4"
        options = f"-vf {filters[form]} -preset veryfast -crf 16 -pix_fmt yuv420p -y -v error".split()
        subprocess.run(["ffmpeg", "-i", video, *options, folder / camera["source"]], check=True)
    (folder / "cameras.yaml").write_text(yaml.safe_dump(site))
