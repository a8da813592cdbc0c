"""The stereo rig: file formats, rectification and triangulation."""
