"""Small video files, written the ways that recorders and phones write them."""

from fractions import Fraction

import av
import numpy as np

from reid_pipeline.video.decode import decode, open_video


def film(path, pictures=10, *, rate=10, stamps_ms=None, codec="libx264", created=None, rotation=0, **options):
    """Write RGB pictures, or that many that grow brighter. `options` go to the container."""
    pictures = [np.full((48, 64, 3), 2 * n, np.uint8) for n in range(pictures)] if type(pictures) is int else pictures
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container_options=options) as video:
        if created:
            video.metadata["creation_time"] = created
        stream = video.add_stream(codec, rate, {"g": "10", "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        if stamps_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            if stamps_ms:
                frame.pts, frame.time_base = stamps_ms[index], Fraction(1, 1000)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def noise(count):
    """Pictures that do not compress, so that a share of a file's bytes is that share of its time."""
    return list(np.random.default_rng(0).integers(256, size=(count, 48, 64, 3), dtype=np.uint8))


def frames_of(path, start_s=0.0):
    with open_video(str(path)) as video:
        return list(decode(video, start_s))


def pictures_of(path):
    return [frame.pixels(frame.width, frame.height) for frame in frames_of(path)]


def cut_off(path, share):
    path.write_bytes(path.read_bytes()[: round(share * path.stat().st_size)])
    return path


def spoil_packet(path, index):
    """Overwrite the start of one frame's data, as a bad sector would."""
    with av.open(path) as video:
        position = [packet.pos for packet in video.demux()][index]
    with path.open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * 16)
    return path
