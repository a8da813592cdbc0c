"""What a command sets for its whole process, before the libraries load."""

import ctypes
import logging
import os

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # mallopt(3)


def prepare_process(reused_mb: int = 5) -> None:
    """Blocks of memory up to `reused_mb` are reused, and larger ones go back to the system."""
    # Our matrices are tiny, and BLAS threads would only spin on the cores that the networks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", "250000000")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # its decoders' complaints repeat ours
    # With a heap for each thread, and whole frames in them, glibc would hold a third more memory.
    libc = ctypes.CDLL(None)
    libc.mallopt(M_ARENA_MAX, 1)
    libc.mallopt(M_MMAP_THRESHOLD, reused_mb * 2**20)
    libc.mallopt(M_TRIM_THRESHOLD, 8 * reused_mb * 2**20)
    logging.basicConfig(format="%(levelname)s: %(message)s")
