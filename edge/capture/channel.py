"""Frames between processes. Pickling their pixels would cost more than tracking their ears."""

import pickle
import socket
import struct

import numpy as np

_SIZES = struct.Struct("3Q")  # the pickle, and up to two pictures
PICTURE_BYTES = 10_000  # smaller arrays stay in the pickle


def send(channel: socket.socket, content: object) -> None:
    pictures: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if inside := buffer.raw().nbytes < PICTURE_BYTES or len(pictures) == 2:
            return inside
        pictures.append(buffer.raw())
        return False

    parts = [memoryview(pickle.dumps(content, 5, buffer_callback=stays_inside)), *pictures]
    channel.sendall(_SIZES.pack(*[*map(len, parts), 0, 0][:3]))
    for part in parts:
        channel.sendall(part)


def _read(channel: socket.socket, size: int) -> memoryview:
    content = rest = np.empty(size, np.uint8).data
    while rest:
        count = channel.recv_into(rest, 0, socket.MSG_WAITALL)
        if not count:
            raise EOFError
        rest = rest[count:]
    return content


def receive(channel: socket.socket) -> object:
    """Only from a process that we started, since it unpickles."""
    sizes = _SIZES.unpack(_read(channel, _SIZES.size))
    content, *pictures = (_read(channel, size) for size in sizes if size)
    return pickle.loads(content, buffers=pictures)
