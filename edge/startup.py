"""What a command sets for its whole process, before the libraries load."""

import ctypes
import logging
import os

M_ARENA_MAX = -8  # mallopt(3)


def prepare_process() -> None:
    # Our matrices are tiny, and BLAS threads would only spin on the cores that the networks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", "250000000")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # its decoders' complaints repeat ours
    # glibc gives each thread a heap of its own, which here would hold a fifth more memory.
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    logging.basicConfig(format="%(levelname)s: %(message)s")
