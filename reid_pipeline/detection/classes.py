"""Which of a model's classes are people. The detectors, the hook and the readers of boxes all ask here."""

import re
from collections.abc import Iterable, Mapping, Sequence

from maf_core import InputError

SHOWN_NAMES = 12

PEOPLE = re.compile(
    r"(person|people|pedestrian|human|m[ae]n|wom[ae]n|boy|girl|child|children|adult|rider|cyclist"
    r"|worker|customer|shopper|staff|employee|visitor|passenger|player|goalkeeper|referee"
    r"|(person|human|full) ?body|person (sitting|standing|walking)|(sitting|standing|walking|other) person)s?"
)
# COCO's other classes, and what else detectors of people often find. It settles the cases that PEOPLE leaves open.
THINGS = re.compile(
    r"(bicycle|car|motorcycle|airplane|bus|train|truck|boat|traffic light|fire hydrant|stop sign|parking meter|bench"
    r"|bird|cat|dog|horse|sheep|cow|elephant|bear|zebra|giraffe|backpack|umbrella|handbag|tie|suitcase|frisbee|ski"
    r"|snowboard|sports ball|kite|baseball bat|baseball glove|skateboard|surfboard|tennis racket|bottle|wine glass|cup"
    r"|fork|knife|spoon|bowl|banana|apple|sandwich|orange|broccoli|carrot|hot dog|pizza|donut|cake|chair|couch"
    r"|potted plant|bed|dining table|toilet|tv|laptop|mouse|remote|keyboard|cell phone|microwave|oven|toaster|sink"
    r"|refrigerator|book|clock|vase|scissors|teddy bear|hair drier|toothbrush"
    r"|vehicle|van|bike|motorbike|forklift|license plate|road ?sign|bag|ball|face|head|hand|helmet)s?"
)


def person_classes(names: Mapping[int, str]) -> list[int]:
    """Returns the classes of people among all of a model's classes. There may be several, or none.

    A model with one class finds people whatever it calls them ("item", "0"), unless it names something else.
    """
    if len(names) == 1:
        return [index for index, name in names.items() if not _is(THINGS, name)]
    return [index for index, name in names.items() if _is(PEOPLE, name)]


def chosen_classes(
    model: str, names: Mapping[int, str], wanted: Sequence[str] | None, count: int | None = None
) -> list[int]:
    """Returns the classes that `detector.person_class` gives by name or number, or else those named for people."""
    count, listed = count or (max(names) + 1 if names else None), list(names.items())
    known = ", ".join(f"{index} {name}" for index, name in listed[:SHOWN_NAMES]) + ", ..." * (len(listed) > SHOWN_NAMES)
    if not wanted:
        if people := person_classes(names):
            return people
        raise InputError(
            f'detector.model: {model} has no class "person" ({known}); name its word in detector.person_class'
        )
    chosen = set()
    for each in wanted:
        found = [index for index, name in listed if name.casefold() == each.casefold()]
        if not found and not (each.isdecimal() and (count is None or int(each) < count)):
            remedy = f"use one of {known}" if names else "give its number" + (f", below {count}" if count else "")
            raise InputError(f'detector.person_class: {model} has no class "{each}"; {remedy}')
        chosen.update(found or [int(each)])
    return sorted(chosen)


class SeenClasses:
    """The same rule for a model whose classes are learnt only from its boxes, one frame after another.

    Until it has named a person, any class that is not known as a thing may be its word for one.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names_people = any(_is(PEOPLE, name) for name in names)

    def are_people(self, names: Iterable[str]) -> list[bool]:
        """Returns for each box of a frame, given by the name of its class, whether it is a person."""
        names = list(names)
        named = [_is(PEOPLE, name) for name in names]
        self._names_people |= any(named)
        return named if self._names_people else [not _is(THINGS, name) for name in names]


def _is(kind: re.Pattern[str], name: str) -> bool:
    return bool(kind.fullmatch(re.sub(r"[\W_]+", " ", str(name)).strip().lower()))
