"""Boxes around ears' tips beside whole ears, rendered: `python -m tests.benchmarks.ear_tips`."""

import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from edge.inference.networks import SHIPPED_WEIGHTS
from models.scenes.bundled import FPS, wheat_clip, write_video
from models.scenes.wheat import stand_up
from tests.support import CROPSTAND, cropstand, rows

PICTURES, MINUTES, TIP_SHARE = 40, 3, 0.3


def boxes(clip, share):
    """Around this share of each ear, from its tip, with the ear at its first place."""
    for culm, neck in zip(clip.culms, clip.necks_px[0], strict=True):
        tip = replace(culm, outline=culm.outline[: int(share * len(culm.outline))])
        yield stand_up(clip.background.copy(), tip, neck, 1.0, 0.0)


def main(folder):
    (data := folder / "data").mkdir()
    for seed in range(PICTURES):
        clip = wheat_clip(100 + seed, 0.1, amplitude_px=0.01)
        cv2.imwrite(str(data / f"{seed}.png"), picture := next(clip.frames()))
        low, high = (
            np.reshape([*boxes(clip, TIP_SHARE)], (-1, 2, 2)).swapaxes(0, 1) / picture.shape[1::-1]
        )
        np.savetxt(
            data / f"{seed}.txt", np.c_[np.zeros(len(low)), (low + high) / 2, high - low], "%g"
        )
    command = [
        f"{CROPSTAND}-train",
        "wheat",
        data,
        "--out",
        folder / "tips",
        "--minutes",
        str(MINUTES),
    ]
    subprocess.run(command, check=True)

    for amplitude_px in (9, 25):
        clip = wheat_clip(99, 30, amplitude_px=amplitude_px)
        write_video(folder / "clip.mp4", clip.frames(), FPS, 23)
        for share, weights in ((1, SHIPPED_WEIGHTS), (TIP_SHARE, folder / "tips")):
            options = "--weights", weights, "--out", folder / "out", "--no-overlay"
            cropstand("wheat", folder / "clip.mp4", *options).check_returncode()
            ears = rows(folder / "out/ears.csv")
            true = np.reshape([*boxes(clip, share)], (-1, 2, 2)).mean(1)
            true += clip.necks_px.mean(0) - clip.necks_px[0]
            nearest = cdist(true, [(float(e["x_px"]), float(e["y_px"])) for e in ears]).argmin(1)
            found = np.array([float(ears[index]["frequency_hz"] or "nan") for index in nearest])
            print(
                f"sway {amplitude_px} px, {share:.0%} of the ear: {len(ears)} of {len(true)} ears, "
                f"{np.isfinite(found).mean():.0%} with a frequency, "
                f"{np.nanmedian(np.abs(found / clip.frequencies_hz - 1)):.1%} off"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
