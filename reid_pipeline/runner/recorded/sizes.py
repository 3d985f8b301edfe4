"""Reading all of a camera's files at one size, so that the pixels in its config and its results keep one meaning."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import supervision as sv

from reid_pipeline.config import CameraConfig
from reid_pipeline.detection.base import Detector
from reid_pipeline.results.coordinates import Coordinates, read_coordinates, stored_size, write_coordinates
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.runner.recorded.jobs import Job
from reid_pipeline.types import Frame
from reid_pipeline.video.segments import Segment


def first_size(camera: CameraConfig, segments: Sequence[Segment]) -> tuple[int, int]:
    """Returns the size that a camera has in new results."""
    return camera.size or (segments[0].width, segments[0].height)


def settle_size(database: ResultsDatabase, camera: CameraConfig, segments: Sequence[Segment]) -> None:
    """Gives a camera its size in these results, unless it has one. Files that are added later do not change it."""
    if segments and read_coordinates(database.connection, camera.id) is None:
        older = tuple(source.startup for source in database.sources(camera.id) if database.observations.last(source.id))
        write_coordinates(database.connection, {camera.id: Coordinates(*first_size(camera, segments), older)})


def at_camera_size(job: Job, database: ResultsDatabase) -> Job:
    """Returns the job with the size at which its file is to be read. A user's boxes are in the file's own pixels."""
    own = job.segment.width, job.segment.height
    width, height = stored_size(read_coordinates(database.connection, job.source.camera, job.source.startup), *own)
    users_boxes = job.users_boxes and rescaled(job.users_boxes, own)
    return replace(job, segment=replace(job.segment, width=width, height=height), users_boxes=users_boxes)


def rescaled(boxes: Detector, size: tuple[int, int]) -> Detector:
    """Returns boxes that are known in the pixels of this size, in each frame's."""

    def look_up(frame: Frame) -> sv.Detections:
        found = boxes(frame)
        return replace(found, xyxy=found.xyxy * np.tile([frame.width / size[0], frame.height / size[1]], 2))

    return look_up
