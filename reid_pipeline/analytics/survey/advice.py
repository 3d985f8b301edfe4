"""What holds a camera back, told with no labels."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from reid_pipeline.analytics.reader import Reader
from reid_pipeline.analytics.survey.walks import MOST_WALKS, View, travel

SMALL_PX = 64  # half of the network's input
WHOLE_ASPECT = 1.6  # height over width; a squatter box shows part of a body
FEW_FPS = 3.0  # below it a walker's boxes no longer overlap from one frame to the next
STILL_HEIGHTS, STILL_S = 0.15, 3.0
DOUBTFUL = 0.7  # confidence
COMMON = 0.25  # a trouble is named once it surely touches this share of the sightings
CHANCE = 0.05
FEW_WALKS = 5


def advise(reader: Reader, view: View) -> Iterator[str]:
    walks = view.walks
    if not walks:
        yield "nobody was found. If people did pass, raise its detector.size, or check its ignore polygons."
        return
    heights_px = [np.median(walk.places[:, 2]) for walk in walks]
    if share := _common([height_px < SMALL_PX for height_px in heights_px]):
        yield (
            f"people are too small: under {SMALL_PX} pixels tall in {share} sightings. "
            "Use its full-size stream, zoom in, or move it closer."
        )
    if share := _common([np.mean(_is_cut_off(walk.boxes)) > 0.5 for walk in walks]):
        yield (
            f"people are cut off, by the picture's edge or by furniture, in {share} sightings. "
            "Aim it where whole bodies show, from the side more than from above."
        )
    steps_s = np.concatenate([np.diff(walk.times_s) for walk in walks])
    if len(steps_s) and (step_s := np.median(steps_s)) > 1 / FEW_FPS:
        yield (
            f"too few frames: {1 / step_s:.1f} a second were looked at, and tracks break under {FEW_FPS:.0f}. "
            "Raise its frame rate or detector.rate_fps, or run fewer cameras on this machine."
        )
    if share := _common([travel(walk.places) < STILL_HEIGHTS for walk in walks if np.ptp(walk.times_s) >= STILL_S]):
        yield f"nothing moves in {share} longer sightings. If those are mannequins or posters, put them under ignore."
    confidences = reader.db.execute(
        "SELECT json_extract(json, '$.confidence') AS confidence FROM events WHERE confidence NOT NULL "
        "AND json_extract(json, '$.kind') = 'matched' AND json_extract(json, '$.camera') = ? "
        "ORDER BY position DESC LIMIT ?",
        (view.camera, MOST_WALKS),
    )
    if share := _common([confidence < DOUBTFUL for (confidence,) in confidences]):
        yield (
            f"many links are doubtful: {share} have a confidence under {DOUBTFUL}. "
            "Set its clock and its overlaps, try speed: accurate, or adapt the model to this site."
        )
    if len(walks) < FEW_WALKS:
        yield f"there is too little to judge it by, with fewer than {FEW_WALKS} sightings. Survey a longer run."


def _is_cut_off(boxes: np.ndarray) -> np.ndarray:
    _, left, top, right, bottom, has_feet, _ = boxes.T
    return (has_feet == 0) | (top < 1) | (bottom - top < WHOLE_ASPECT * (right - left))


def _common(troubled: Sequence[bool | np.bool_]) -> str | None:
    """Returns words such as "7 of 9", if a share as small as COMMON would seldom give so many."""
    count = sum(map(bool, troubled))
    return f"{count} of {len(troubled)}" if stats.binom.sf(count - 1, len(troubled), COMMON) < CHANCE else None
