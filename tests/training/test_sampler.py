import numpy as np
import torch

from maf_training.datasets.types import Tracklet
from maf_training.look_alikes import look_alikes
from maf_training.recipe import BatchShape
from maf_training.sampler import Sampler


def sampler(sites, frames=1, frames_per_s=None, **shape):
    """Each frame is its own number."""
    tracklets = [(label, Tracklet("", "door", tuple(range(500)), frames_per_s)) for label in range(len(sites))]
    return Sampler(tracklets, sites, BatchShape(views=2, **shape), frames)


def people(samples):
    return [sample.label for sample in samples[::2]]


def test_a_batch_comes_from_one_site_that_has_two_people():
    drawing = sampler([0, 0, 0, 1, 1, 2], people=3, one_site=True)
    batches = {frozenset(people(drawing.draw(np.random.default_rng(seed)))) for seed in range(20)}
    assert batches == {frozenset({0, 1, 2}), frozenset({3, 4})}


def test_each_person_drawn_brings_a_look_alike():
    twins, drawing = np.arange(20)[:, None] ^ 1, sampler([0] * 20, people=4, look_alikes=1)
    for seed in range(10):
        first, second, third, fourth = people(drawing.draw(np.random.default_rng(seed), twins))
        assert (first ^ 1, third ^ 1) == (second, fourth) and first // 2 != third // 2


def test_look_alikes_are_the_nearest_rows_with_the_own_site_first():
    rows = torch.tensor([[1, 0], [1, 0.5], [0, 1], [1, 0.01]])
    assert look_alikes(rows, [0, 0, 0, 1])[0].tolist() == [1, 2, 3]


def test_the_frames_of_a_videos_clip_lie_a_fifth_of_a_second_to_one_apart():
    drawing = sampler([0, 0], frames=4, frames_per_s=25, people=2)
    clips = np.array([sample.frames for seed in range(30) for sample in drawing.draw(np.random.default_rng(seed))])
    assert 5 <= np.diff(clips).min() < 8 and 22 < np.diff(clips).max() <= 25
    assert clips.min() < 50 and clips.max() > 450
