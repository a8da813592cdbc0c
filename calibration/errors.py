class CalibrationError(Exception):
    """A calibration that cannot be used. The message names the file and the cause."""
