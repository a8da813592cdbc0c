"""Users' text files: sheets, YAML, wind logs, detections and labels."""
