"""The pictures that `maf eval` and `maf explain` draw."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from maf_core.tracklets import resize
from maf_training.explain import Explanation
from maf_training.retrieval import Match, Scores

CROP = (-1, 1, 1, -1)  # left, right, bottom and top, in the coordinates of key points
PANEL_IN = (1.1, 2.4)  # width, height
MATCH_SIZE = (128, 64)


def plot_cmc(scores: Scores, title: str, path: Path) -> None:
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(np.arange(1, len(scores.cmc) + 1), 100 * scores.cmc, marker=".", clip_on=False)
    axes.set(xlabel="rank", ylabel="queries matched (%)", xlim=(1, len(scores.cmc)))
    axes.set_title(f"{title}: rank-1 {100 * scores.cmc[0]:.1f}, mAP {100 * scores.mean_ap:.1f}")
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)


def plot_explanation(explanation: Explanation, matches: Sequence[Match], path: Path) -> None:
    """A row for each frame, and a last row for the matches if there are any."""
    frames, parts = explanation.maps.shape[:2]
    rows, columns = frames + bool(matches), max(parts + 3, len(matches))
    figure = Figure((PANEL_IN[0] * columns, PANEL_IN[1] * rows), layout="constrained")
    strips = figure.subfigures(rows, squeeze=False)[:, 0]
    for frame in range(frames):
        _draw_frame(_panels(strips[frame], columns), explanation, frame)
    for rank, (panel, match) in enumerate(zip(_panels(strips[-1], columns), matches, strict=False), start=1):
        _show(panel, resize(match.tracklet.crops(1)[0], MATCH_SIZE), f"match {rank}: {match.similarity:.2f}")
    figure.savefig(path, dpi=110)


def _draw_frame(panels: list[Axes], explanation: Explanation, frame: int) -> None:
    picture, maps, points = explanation.frames[frame], explanation.maps[frame], explanation.keypoints[frame]
    colours = colormaps["tab10"](np.arange(len(maps)) % 10)
    _show(panels[0], picture, f"frame {frame + 1}")
    _show(panels[1], picture, "key points")
    panels[1].scatter(points[:, 0], points[:, 1], c=colours, s=30, edgecolors="white")
    # One scale for the clip, so that a frame that the adapter passes over looks it.
    _overlay(panels[2], picture, explanation.attention[frame] / explanation.attention.max(), "attention")
    for part, (heat, panel) in enumerate(zip(maps, panels[3:], strict=False)):
        _overlay(panel, picture, heat / heat.max(), f"part {part + 1}")
        panel.scatter(points[part, 0], points[part, 1], color=colours[part], s=20, edgecolors="white")


def _panels(strip: SubFigure, columns: int) -> list[Axes]:
    return list(strip.subplots(1, columns, subplot_kw={"frame_on": False, "xticks": [], "yticks": []}))


def _show(panel: Axes, picture: np.ndarray, title: str) -> None:
    panel.imshow(picture, extent=CROP, aspect=picture.shape[0] / picture.shape[1])
    panel.set_title(title, fontsize=9)


def _overlay(panel: Axes, picture: np.ndarray, heat: np.ndarray, title: str) -> None:
    _show(panel, picture, title)
    aspect = panel.get_aspect()
    panel.imshow(heat, "inferno", extent=CROP, aspect=aspect, vmin=0, vmax=1, alpha=0.55, interpolation="bilinear")
