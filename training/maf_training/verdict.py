"""Whether new weights beat the old, on people whom training never saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy import stats

from maf_core import InputError
from maf_core.config import CLIP_FRAMES
from maf_training.datasets.types import Tracklet, Trial
from maf_training.retrieval import Embed, score

T = TypeVar("T")

HELD_SHARE = 0.25
MOST_HELD = 40  # people; these three limits keep the comparison to a small part of the budget
MOST_TRACKS = 4  # of each
MOST_OTHERS = 60  # tracks of other people, for the cameras' means
FEWEST_JUDGED = 5  # people
LEAST_GAIN = 1.0  # mAP points; less is not worth embedding a gallery again
CONFIDENCE = 0.95  # that the gain is more than chance, from a one-sided t-test over people


@dataclass(frozen=True)
class Split:
    train: list[Tracklet]
    held: list[Tracklet]

    def precisions(self, embed: Embed) -> np.ndarray:
        """Each held-back person's mAP among the held-back clips, in points.

        Clips, since the linker names a track by its first, and the old weights find the whole tracks that they linked.
        """
        numbers, clips = zip(*((n, clip) for n, track in enumerate(self.held) for clip in _clips(track)), strict=True)
        seen = [*clips, *_spread(self.train, MOST_OTHERS)]
        embeddings = embed(tracklet.crops(CLIP_FRAMES) for tracklet in seen)
        held = centre(embeddings, [tracklet.camera for tracklet in seen])[: len(clips)]
        # Somebody whom one camera saw is looked for in their other tracks.
        by_track = [replace(clip, camera=str(number)) for number, clip in zip(numbers, clips, strict=True)]
        precisions = []
        for person, own in _by_person(self.held).items():
            gallery = list(clips) if _is_in_several_cameras(own) else by_track
            rows = [row for row, clip in enumerate(clips) if clip.person == person]
            precisions.append(100 * score(held[rows] @ held.T, Trial([gallery[row] for row in rows], gallery)).mean_ap)
        return np.array(precisions)


@dataclass(frozen=True)
class Verdict:
    people: int
    old: float  # mAP, in points
    new: float
    switch: bool
    advice: str


def hold_back(tracklets: Sequence[Tracklet], place: str) -> Split:
    """Whole people, since any weights learn to know the ones that they train on. The same ones each time."""
    people = _by_person(tracklets)
    linked = [person for person, own in people.items() if _is_in_several_cameras(own)]
    if len(linked) < 2:
        linked = [person for person, own in people.items() if len(own) > 1]
    if len(linked) < 2 or len(people) < 4:
        raise InputError(
            f"{place}: has {len(people)} people, {len(linked)} of them with more than one track, and adapting needs "
            "4 and 2 at the very least; export more footage"
        )
    held = _spread(linked, min(max(round(HELD_SHARE * len(linked)), 2), MOST_HELD))
    return Split(
        [tracklet for tracklet in tracklets if tracklet.person not in held],
        [tracklet for person in held for tracklet in _spread(people[person], MOST_TRACKS)],
    )


def judge(old: np.ndarray, new: np.ndarray) -> Verdict:
    """From each held-back person's mAP under both."""
    gains, people = new - old, len(old)
    gain, switch = float(gains.mean()), False
    margin = stats.t.ppf(CONFIDENCE, people - 1) * gains.std(ddof=1) / np.sqrt(people)
    if gain < LEAST_GAIN:
        advice = f"Keep the old weights: adapting did not help ({gain:+.1f} points)."
    elif people < FEWEST_JUDGED or gain <= margin:
        advice = f"Keep the old weights: on {people} people, a gain of {gain:.1f} points may be chance."
    else:
        advice, switch = f"Switch: the new weights gain {gain:.1f} points, and very likely {gain - margin:.1f}.", True
    if people < FEWEST_JUDGED:
        needed = round(FEWEST_JUDGED / HELD_SHARE)
        advice += f" So few people show little: export footage in which {needed} or more pass two cameras."
    return Verdict(people, float(old.mean()), float(new.mean()), switch, advice)


def centre(embeddings: np.ndarray, cameras: Sequence[str]) -> np.ndarray:
    """Unit rows, less their camera's mean as in the linker. One more row at zero keeps a lone row from vanishing."""
    centred, names = embeddings.copy(), np.array(cameras)
    for camera in set(cameras):
        own = names == camera
        centred[own] -= embeddings[own].sum(0) / (own.sum() + 1)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def _clips(track: Tracklet) -> list[Tracklet]:
    """Its first and its last."""
    ends = dict.fromkeys([track.frames[:CLIP_FRAMES], track.frames[-CLIP_FRAMES:]])
    return [replace(track, frames=frames) for frames in ends]


def _by_person(tracklets: Sequence[Tracklet]) -> dict[str, list[Tracklet]]:
    people = defaultdict(list)
    for tracklet in tracklets:
        people[tracklet.person].append(tracklet)
    return people


def _is_in_several_cameras(own: Sequence[Tracklet]) -> bool:
    return len({tracklet.camera for tracklet in own}) > 1


def _spread(items: Sequence[T], count: int) -> list[T]:
    """At most so many, evenly spaced from the first to the last."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]
