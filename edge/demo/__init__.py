"""The demo, and the rendered scenes that it and engine verification use."""

from pathlib import Path

SCENES = Path(__file__).parent / "scenes"
CORN_PICTURE, CORN_CALIBRATION, WHEAT_VIDEO = (
    SCENES / "corn.jpg",
    SCENES / "corn.yml",
    SCENES / "wheat.mp4",
)
