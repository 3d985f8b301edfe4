from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from maf_core import InputError
from reid_pipeline.tracking.thumbnails import as_jpeg, thumbnail


@pytest.mark.parametrize(("shape", "size"), [((400, 100), (40, 160)), ((2, 2), (2, 2)), ((2, 900), (160, 1))])
def test_a_stored_crop_is_handed_out_as_a_small_jpeg_of_the_same_colour(shape, size):
    jpeg = as_jpeg(thumbnail(np.full((*shape, 3), (200, 30, 90), np.uint8)))
    image = Image.open(BytesIO(jpeg))
    assert (image.format, image.size) == ("JPEG", size)
    assert image.getpixel((0, 0)) == pytest.approx((200, 30, 90), abs=4)
    assert as_jpeg(jpeg) == jpeg  # as format 1 stored it


def test_a_damaged_crop_is_named():
    with pytest.raises(InputError, match="results are damaged"):
        as_jpeg(thumbnail(np.zeros((9, 9, 3), np.uint8))[:25])
