import pytest

from reid_pipeline.detection.classes import person_classes


@pytest.mark.parametrize(
    ("names", "people"),
    [
        (["person", "bicycle", "car"], [0]),
        (["Car", "Pedestrian", "Person_sitting"], [1, 2]),
        (["pedestrian", "people", "van"], [0, 1]),
        (["Human face", "Man", "Mannequin", "Woman"], [1, 3]),
        (["item"], [0]),
        (["face"], []),
        (["cat", "pallet"], []),
    ],
)
def test_people_are_known_by_the_names_of_their_classes(names, people):
    assert person_classes(dict(enumerate(names))) == people
