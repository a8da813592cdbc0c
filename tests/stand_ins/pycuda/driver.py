"""Stands in for pycuda, and is strict where the real driver is: contexts, pinning and streams."""

import enum
import itertools
import threading
from functools import partial

import numpy as np

MEMORY = {}  # device address to bytes
PINNED = []
THREADS = set()
PUSHED = []
_addresses = itertools.count(4096, 4096)


class Error(Exception):
    pass


def require_context():
    if threading.get_ident() not in PUSHED:
        raise Error("invalid device context")


def init():
    pass


class Context:
    def push(self):
        PUSHED.append(threading.get_ident())
        THREADS.add(threading.get_ident())

    def pop(self):
        PUSHED.remove(threading.get_ident())


class Device:
    def __init__(self, ordinal):
        assert ordinal == 0

    def name(self):
        return "Orin"

    def compute_capability(self):
        return 8, 7

    def retain_primary_context(self):
        return Context()


class Stream:
    """Nothing happens until something waits for it, so a missing wait gives stale data."""

    def __init__(self):
        require_context()
        self.handle, self.queue, self.done = self, [], 0

    def run_until(self, count):
        while self.done < count:
            self.done += 1
            self.queue.pop(0)()

    def synchronize(self):
        require_context()
        self.run_until(self.done + len(self.queue))

    def wait_for_event(self, event):
        require_context()
        self.queue.append(event.reach)


event_flags = enum.IntEnum("event_flags", {"DISABLE_TIMING": 2})


class Event:
    def __init__(self, flags):
        require_context()

    def record(self, stream):
        require_context()
        self.reach = partial(stream.run_until, stream.done + len(stream.queue))
        return self


class DeviceAllocation(int):
    def free(self):
        require_context()
        del MEMORY[self]


def mem_alloc(size):
    require_context()
    address = DeviceAllocation(next(_addresses))
    MEMORY[address] = np.zeros(size, np.uint8)
    return address


def pagelocked_empty(shape, dtype):
    require_context()
    PINNED.append(np.empty(shape, dtype))
    return PINNED[-1]


def _pinned_bytes(array):
    require_context()
    assert array.flags.c_contiguous
    assert any(np.may_share_memory(array, pinned) for pinned in PINNED)
    return array.reshape(-1).view(np.uint8)


def memcpy_htod_async(address, array, stream):
    host = _pinned_bytes(array)
    stream.queue.append(lambda: np.copyto(MEMORY[address][: len(host)], host))


def memcpy_dtoh_async(array, address, stream):
    host = _pinned_bytes(array)
    stream.queue.append(lambda: np.copyto(host, MEMORY[address][: len(host)]))
