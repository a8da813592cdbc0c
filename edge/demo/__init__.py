"""The demo, and the rendered scenes that it and engine verification use."""

from pathlib import Path

SCENES = Path(__file__).parent / "scenes"
CORN_PICTURE, CORN_CALIBRATION = SCENES / "corn.jpg", SCENES / "corn.yml"
CORN_VIDEO, WHEAT_VIDEO = SCENES / "corn.mp4", SCENES / "wheat.mp4"
