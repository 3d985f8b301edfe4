"""Which rows of a file of boxes are people, by its class column."""

import logging
import re

import numpy as np

from maf_core import InputError
from reid_pipeline.boxfiles.table import BLANK, Table
from reid_pipeline.detection.classes import person_classes
from reid_pipeline.tracking.ids import UNTRACKED

# MOTChallenge's classes (Milan et al., 2016, table 5; 13 came with MOT20). Every file's classes become these.
PEDESTRIAN, NON_MOTORISED_VEHICLE, LAST_MOT_CLASS = 1, 6, 13
DISTRACTORS = {"person on vehicle": 2, "static person": 7, "distractor": 8, "reflection": 12}
OTHER = 0
NO_CLASS = -1
LAST_COCO_CLASS = 90
EIGHTH = 7
CLASS_LIST = "labels.txt"  # beside its labels CVAT writes the name of class 1, 2 and so on, one to a line

log = logging.getLogger(__name__)


def mot_classes(table: Table, frames: np.ndarray, ids: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Returns each row's class in MOTChallenge's numbers. In a file with no classes every row is a pedestrian."""
    if "class" in table.columns:
        names = table.cells(table.columns["class"])
        numbers = table.numbers_at(table.columns["class"])
        if any(name.lower() not in BLANK for name, number in zip(names, numbers, strict=True) if np.isnan(number)):
            return _by_name(table, names)
        return _by_number(table, np.nan_to_num(numbers, nan=NO_CLASS), flags)
    if len(table.header) <= EIGHTH:
        numbers = np.nan_to_num(table.numbers_at(EIGHTH), nan=NO_CLASS)
        if _may_be_classes(table, numbers) and (_are_flags(flags) or _are_steady(numbers, frames, ids)):
            return _by_number(table, numbers, flags)
    return np.full(len(frames), PEDESTRIAN)


def _are_flags(values: np.ndarray) -> bool:
    """Labels have 0 or 1 where a model's boxes have scores."""
    return bool(np.isin(values, (0, 1)).all())


def _may_be_classes(table: Table, eighth: np.ndarray) -> bool:
    """After the score MOT16 has a class and a visibility, but MOT15 has x, y and z."""
    if not np.isin(eighth, range(NO_CLASS, LAST_COCO_CLASS + 1)).all():
        return False
    ninth, tenth = (np.nan_to_num(table.numbers_at(EIGHTH + step), nan=-1) for step in (1, 2))
    return not any(table.cells(EIGHTH + 2)) or bool((tenth == -1).all() and (np.abs(ninth) <= 1).all())


def _are_steady(numbers: np.ndarray, frames: np.ndarray, ids: np.ndarray) -> bool:
    """Tells classes from a count of a frame's boxes: a track keeps its class, and a frame's boxes share theirs."""
    if (ids == UNTRACKED).all():
        return len(set(zip(frames.tolist(), numbers.tolist(), strict=True))) < len(frames)
    return len(set(zip(ids.tolist(), numbers.tolist(), strict=True))) < 1.5 * len(np.unique(ids))


def _by_name(table: Table, names: list[str]) -> np.ndarray:
    known = sorted({name for name in names if name.lower() not in BLANK})
    classes = {name: DISTRACTORS.get(re.sub(r"[\W_]+", " ", name.lower()), OTHER) for name in known}
    others = dict(enumerate(name for name in known if classes[name] == OTHER))
    classes |= {others[index]: PEDESTRIAN for index in person_classes(others)}
    if PEDESTRIAN not in classes.values() and any(person_classes({0: name}) for name in others.values()):
        raise InputError(f'{table.path}: none of the classes {", ".join(known[:8])} is "person"; rename those that are')
    return np.array([classes.get(name, PEDESTRIAN) for name in names], int)


def _by_number(table: Table, numbers: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """People are class 0 where classes count from 0, as YOLO's do, and otherwise 1, as in COCO and MOTChallenge."""
    known = sorted(set(numbers.tolist()) - {NO_CLASS})
    if (class_list := table.path.with_name(CLASS_LIST)).is_file() and class_list != table.path:
        names = dict(enumerate(class_list.read_text("utf-8-sig", "replace").splitlines(), start=1))
        if set(known) <= names.keys():
            return _by_name(table, [names.get(number, "") for number in numbers.astype(int).tolist()])
    is_mot = _are_flags(flags) and all(PEDESTRIAN <= number <= LAST_MOT_CLASS for number in known)
    if not is_mot and len(known) > 1 and known[0] > PEDESTRIAN:
        raise InputError(
            f"{table.path}: has several classes, and neither 0 nor 1, which would be people; "
            'keep only the rows of people, or give names such as "person" in a column "class"'
        )
    person = PEDESTRIAN if is_mot else min(known, default=NO_CLASS)
    is_person = np.isin(numbers, (NO_CLASS, person))
    if flags[~is_person].any():
        log.warning("%s: class %g is taken for people, and the other classes are left out", table.path, person)
    return np.where(is_person, PEDESTRIAN, numbers.astype(int) if is_mot else OTHER)
