"""The procedural scene renderer. It needs no torch."""
