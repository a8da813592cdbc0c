"""What the pipelines of both crops share: frame checks, the watch for knocks, and sinks."""
