"""Renders the demo's scenes: `python -m models.scenes.bundled`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from calibration.opencv_files import as_opencv_yaml
from edge import demo
from edge.formats.video_writer import VideoWriter
from models.scenes import backdrops, wheat
from models.scenes.corn import grow_corn
from models.scenes.plots import SownPlot
from models.scenes.stereo_rig import CornScene, photograph
from models.scenes.sway import sway

FPS = 30
CORN_SEED, CORN_FPS, CORN_FRAMES = 3, 4, 10
DEMO_PLOT = SownPlot(seed=1, spacing_mm=220)
STALK_EARS = 5.0  # an ear nods as if its stalk were hinged this many ear lengths below


def corn_row(seed: int, plants: int) -> CornScene:
    rng = np.random.default_rng([5, seed])
    grown = [grow_corn(rng, True, rng.normal(0, 0.3)) for _ in range(plants)]
    return photograph(rng, grown, backdrops.sky(rng, (1200, 560)), spacing_mm=1300)


def _corn_frames() -> Iterator[np.ndarray]:
    for index in range(CORN_FRAMES):
        scene = DEMO_PLOT.photograph(sway_mm=40 * np.sin(2 * np.pi * index / CORN_FRAMES))
        yield np.hstack([scene.left, scene.right])


@dataclass(frozen=True)
class WheatClip:
    background: np.ndarray
    culms: list[wheat.Culm]
    necks_px: np.ndarray  # (frames, ears, 2)
    frequencies_hz: np.ndarray
    ear_px: float

    def frames(self, disparity_px: float = 0.0) -> Iterator[np.ndarray]:
        """With a disparity, the right eye's view: ears move by it, and what is behind by less."""
        background = np.roll(self.background, -round(0.8 * disparity_px), axis=1)
        for necks in self.necks_px:
            picture = background.copy()
            nods = (necks - self.necks_px.mean(0))[:, 0] / (STALK_EARS * self.ear_px)
            for culm, neck, nod in zip(self.culms, necks, nods, strict=True):
                wheat.stand_up(picture, culm, neck - [disparity_px, 0], 1.0, nod)
            yield picture


def wheat_clip(
    seed: int,
    seconds: float,
    size: backdrops.Size = (640, 384),
    amplitude_px: float = 9.0,
    spacing_px: tuple[int, int] = (72, 90),
    ear_px: float = 62,
) -> WheatClip:
    rng = np.random.default_rng([6, seed])
    variety = wheat.Variety(
        wheat.GOLD * 0.95, awn_share=0.5, plumpness=0.12, contrast=0.4, ear_px=ear_px, nod_rad=0.25
    )
    xs, ys = np.arange(70, size[0] - 40, spacing_px[0]), np.arange(95, size[1], spacing_px[1])
    grid = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
    rests = grid + rng.uniform(-14, 14, grid.shape)
    frequencies = 1.3 * np.exp(rng.normal(0, 0.13, len(rests)))
    necks = rests + sway(rng, rests, frequencies, amplitude_px, round(seconds * FPS), FPS)
    culms = [wheat.draw_culm(rng, variety) for _ in rests]
    return WheatClip(
        wheat.undergrowth(rng, variety.colour, ear_px, size),
        culms,
        necks,
        frequencies,
        variety.ear_px,
    )


def write_video(path: Path, pictures: Iterable[np.ndarray], fps: float, quality: int) -> None:
    with closing(VideoWriter(path, fps, crf=str(quality), preset="slow")) as video:
        for index, picture in enumerate(pictures):
            video.add(index / fps, picture)


def main() -> None:
    scene = corn_row(CORN_SEED, 3)
    cv2.imwrite(
        str(demo.CORN_PICTURE), np.hstack([scene.left, scene.right]), [cv2.IMWRITE_JPEG_QUALITY, 85]
    )
    demo.CORN_CALIBRATION.write_text(as_opencv_yaml(scene.rig))
    write_video(demo.CORN_VIDEO, _corn_frames(), CORN_FPS, quality=24)
    write_video(demo.WHEAT_VIDEO, wheat_clip(seed=0, seconds=10).frames(), FPS, quality=28)
    crowded = wheat_clip(seed=1, seconds=10, size=(1280, 720), spacing_px=(54, 72), ear_px=74)
    write_video(demo.WHEAT_720P_VIDEO, crowded.frames(), FPS, quality=33)


if __name__ == "__main__":
    main()
