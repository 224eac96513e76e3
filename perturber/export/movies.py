"""Frames as a video that browsers play, or as a GIF."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc
from PIL import Image


def write_mp4(frames: Iterable[np.ndarray], side: int, rate: int, path: Path) -> None:
    with av.open(str(path), "w", "mp4", {"movflags": "+faststart"}) as video:
        stream = video.add_stream("libx264", rate, {"crf": "14"})
        stream.width, stream.height, stream.pix_fmt = side, side, "yuv420p"
        # Untagged, players guess the matrix from the size, and shift the colours.
        stream.codec_context.colorspace = Colorspace.ITU709
        stream.codec_context.color_range = ColorRange.MPEG
        stream.codec_context.color_primaries = ColorPrimaries.BT709
        stream.codec_context.color_trc = ColorTrc.IEC61966_2_1
        for pixels in frames:
            frame = av.VideoFrame.from_image(_enlarged(pixels, side))
            video.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
        video.mux(stream.encode())


def write_gif(frames: Iterable[np.ndarray], side: int, rate: int, path: Path) -> None:
    images = (_enlarged(pixels, side) for pixels in frames)
    next(images).save(
        path, "GIF", save_all=True, append_images=images, duration=1000 / rate, loop=0
    )


def _enlarged(pixels: np.ndarray, side: int) -> Image.Image:
    return Image.fromarray(pixels).resize((side, side), Image.Resampling.NEAREST)
