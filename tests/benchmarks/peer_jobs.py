"""The peers' side of `peers.py`. It runs in their own environment, and prints JSON last."""

import json
import sys
import time
from collections import Counter

import cv2
import numpy as np

PLANT_BOX = np.s_[200:904, 640:1280]


def per_frame(seconds, frames):
    return {name: 1000 * total / frames for name, total in seconds.items()}


def wheat(weights, video):
    from ultralytics import YOLO

    model, seconds = YOLO(weights, "detect"), Counter()
    model.predict(np.zeros((512, 512, 3), np.uint8), imgsz=512, verbose=False)
    started, frames = time.perf_counter(), 0
    for result in model.track(
        video, stream=True, imgsz=512, tracker="bytetrack.yaml", verbose=False
    ):
        seconds.update({name: ms / 1000 for name, ms in result.speed.items()})
        frames += 1
    whole = time.perf_counter() - started
    return per_frame({**seconds, "decoding and tracking": whole - seconds.total()}, frames)


def track(path):
    import supervision
    from trackers import ByteTrackTracker

    frames = [
        supervision.Detections(
            np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]], confidence=boxes[:, 4]
        )
        for boxes in np.load(path).values()
    ]
    tracker, started = ByteTrackTracker(), time.perf_counter()
    for found in frames:
        tracker.update(found)
    return per_frame({"tracking": time.perf_counter() - started}, len(frames))


def corn(*pictures):
    """The network is untrained, which does not change its time."""
    from ultralytics import YOLO

    size = (1088, 1920)
    model = YOLO(YOLO("yolo26n-pose.yaml").export(format="onnx", imgsz=size), "pose")
    matcher, seconds = cv2.StereoSGBM.create(0, 128, 5, 600, 2400), Counter()
    pictures *= 12 // len(pictures) or 1  # a few frames are too noisy a sample
    for index, path in enumerate([pictures[0], *pictures]):
        times = [time.perf_counter()]
        left, right = np.hsplit(cv2.imread(path), 2)
        times.append(time.perf_counter())
        model.predict(left, imgsz=size, verbose=False)
        times.append(time.perf_counter())
        matcher.compute(left[PLANT_BOX], right[PLANT_BOX])
        times.append(time.perf_counter())
        if index:  # the first warms up
            seconds.update(dict(zip(("decoding", "pose", "SGBM"), np.diff(times), strict=True)))
    return per_frame(seconds, len(pictures))


if __name__ == "__main__":
    print(json.dumps({"wheat": wheat, "track": track, "corn": corn}[sys.argv[1]](*sys.argv[2:])))
