"""The rendered scenes that the demo, `bench` and engine verification use."""

from pathlib import Path

SCENES = Path(__file__).parent / "scenes"
CORN_PICTURE, CORN_CALIBRATION = SCENES / "corn.jpg", SCENES / "corn.yml"
CORN_VIDEO, WHEAT_VIDEO = SCENES / "corn.mp4", SCENES / "wheat.mp4"
WHEAT_720P_VIDEO = SCENES / "wheat-720p.mp4"  # about 200 ears
