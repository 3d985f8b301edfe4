"""IDF1 of `run` and `batch` on labelled scenes, as a percentage of what perfect ids on the same boxes would score.

python -m benchmarks.accuracy DATA --detector yolo11n-pose.pt --work DIR [--weights FILE] [--clocks]

DATA holds one folder for each scene, with its cameras.yaml and gt/<camera>.txt. Each form of each scene is processed
once into the work folder. Every figure then comes from linking those stored observations again.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from trackers.eval import box_iou

from benchmarks.forms import FORMS, write_form
from reid_pipeline import load_config, run
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.offline import link_all
from reid_pipeline.results import folder, mot
from reid_pipeline.results.metrics import MATCH_IOU
from reid_pipeline.types import Observation, Track


class Form:
    """One form of a scene: its observations, and which labelled people each of its boxes covers."""

    def __init__(self, scene: Path, results: Path, overrides: Sequence[str]) -> None:
        self.config = load_config(scene / "cameras.yaml", overrides)
        if not (results / folder.MOT).exists():
            list(run(self.config, results))
        self._hits: list[tuple[Track, float, int]] = []
        self._most = 0  # boxes that perfect ids would get right
        with closing(folder.open_results(results)) as database:
            self.observations = list(database.observations.all())
            for camera in self.config.cameras:
                (source,) = database.sources(camera.id)
                labels = np.loadtxt(scene / "gt" / f"{camera.id}.txt", delimiter=",")
                self._match(camera.id, source.startup, database.observations.boxes(source.id), labels)

    def scores(self, site: SiteConfig, late_s: float = 0) -> Iterator[tuple[float, int]]:
        """Yields the share and the number of ids of `run`, and then of `batch`. The last camera's clock may be late."""
        delays_s = {self.config.cameras[-1].id: late_s}
        footage = [_delayed(seen, delays_s.get(seen.camera, 0)) for seen in self.observations]
        footage.sort(key=lambda seen: seen.time_s // 1)
        linker = Linker(site, {})
        for seen in footage:
            linker.link(seen)
        yield self._score(linker.ledger, delays_s)
        linker.adopt(link_all(site, footage), Ledger())
        yield self._score(linker.ledger, delays_s)

    def _match(self, camera: str, startup: int, boxes: np.ndarray, labels: np.ndarray) -> None:
        # Each seen box stands in for an id, so that a filled row tells whose id it would take.
        spans: dict[int, list[tuple[float, int]]] = {}
        for row in np.flatnonzero(boxes["track"]).tolist():
            spans.setdefault(int(boxes["track"][row]), []).append((float(boxes["time_s"][row]), row + 1))
        rows = mot.filled(boxes, spans)
        for frame in np.unique(rows[:, 0]):
            ours, true = rows[rows[:, 0] == frame], labels[labels[:, 0] == frame]
            covers = box_iou(true[:, 2:6], ours[:, 2:6], "xywh") >= MATCH_IOU
            self._most += int(covers[linear_sum_assignment(covers, maximize=True)].sum())
            for label, row in zip(*covers.nonzero(), strict=True):
                box = boxes[int(ours[row, 1]) - 1]
                track = Track(camera, startup, int(box["track"]))
                self._hits.append((track, float(box["time_s"]), int(true[label, 1])))

    def _score(self, ledger: Ledger, delays_s: dict[str, float]) -> tuple[float, int]:
        shown = ((who, ledger.identity_at(t, time_s + delays_s.get(t.camera, 0))) for t, time_s, who in self._hits)
        votes = Counter(pair for pair in shown if pair[1])
        table = np.zeros(np.max(list(votes), 0) + 1)
        table[tuple(zip(*votes, strict=True))] = list(votes.values())
        ids = {identity for track in ledger.tracks.values() for identity in track.values()}
        return 100 * table[linear_sum_assignment(table, maximize=True)].sum() / self._most, len(ids)


def _delayed(seen: Observation, delay_s: float) -> Observation:
    boxes, clips = seen.boxes.copy(), tuple(replace(clip, time_s=clip.time_s + delay_s) for clip in seen.clips)
    boxes["time_s"] += delay_s
    return replace(seen, time_s=seen.time_s + delay_s, boxes=boxes, clips=clips)


def report(title: str, forms: Sequence[Form], sites: Sequence[SiteConfig], late_s: float = 0) -> None:
    scores = [list(form.scores(site, late_s)) for form, site in zip(forms, sites, strict=True)]
    online, batch = np.array(scores).swapaxes(0, 1)
    cells = [f"{name} {s[:, 0].mean():.1f} ({s[:, 0].min():.1f})" for name, s in (("run", online), ("batch", batch))]
    print(f"{title}: {', '.join(cells)} with {batch[:, 1].min():.0f} to {batch[:, 1].max():.0f} ids", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", required=True)
    parser.add_argument("--work", type=Path, required=True, help="use another for other weights")
    parser.add_argument("--weights")
    parser.add_argument("--scenes", nargs="+", default=["office", "terrace", "pets"])
    parser.add_argument("--forms", nargs="+", default=FORMS, choices=FORMS)
    parser.add_argument("--clocks", action="store_true", help="also with one camera 7 s and 3 min late")
    options = parser.parse_args()
    overrides = [f"detector.model={options.detector}", f"model.weights={options.weights or 'null'}"]
    for name in options.scenes:
        forms = []
        for form in options.forms:
            if not ((scene := options.work / "scenes" / name / form) / "cameras.yaml").exists():
                write_form(form, options.data / name, scene)
            forms.append(Form(scene, options.work / "out" / name / form, overrides))
        sites = [form.config for form in forms]
        report(name, forms, sites)
        final = sites[0].identity.model_copy(update={"revise": False})
        report(f"{name} with identity.revise=false", forms, [s.model_copy(update={"identity": final}) for s in sites])
        if any(camera.homography for camera in sites[0].cameras):
            report(f"{name} without homographies", forms, [SiteConfig()] * len(forms))
        for late_s in (7, 180) if options.clocks and len(sites[0].cameras) > 1 else ():
            report(f"{name} with a camera {late_s} s late", forms, sites, late_s)


if __name__ == "__main__":
    main()
