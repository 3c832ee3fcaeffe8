"""The socket between a loader and one worker: messages of bytes, some with a descriptor."""

from __future__ import annotations

import array
import errno
import os
import socket
import struct
from collections import deque

_LENGTH = struct.Struct("=Q")
_READ_BYTES = 1 << 16
_ANCILLARY_BYTES = socket.CMSG_SPACE(4)
_TRUNCATED = int(socket.MSG_CTRUNC)


class Channel:
    """One end. On a non-blocking socket, what cannot be sent yet waits for `flush`."""

    def __init__(self, line: socket.socket) -> None:
        self.line = line
        self.descriptors: deque[int] = deque()
        self.unsent = bytearray()
        self._received = bytearray()

    def send(self, message: bytes) -> None:
        self.unsent += _LENGTH.pack(len(message))
        self.unsent += message
        self.flush()

    def flush(self) -> None:
        try:
            while self.unsent:
                del self.unsent[: self.line.send(self.unsent, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            pass

    def send_descriptor(self, descriptor: int) -> None:
        """It travels with an empty message, and joins the other end's `descriptors`."""
        socket.send_fds(self.line, [_LENGTH.pack(0)], [descriptor])

    def receive(self) -> bytearray | None:
        """The next message, or None if that would block. Raises EOFError at the end."""
        received = self._received
        while True:
            if len(received) >= _LENGTH.size:
                end = _LENGTH.size + _LENGTH.unpack_from(received)[0]
                if len(received) >= end:
                    message = received[_LENGTH.size : end]
                    del received[:end]
                    return message
            try:
                data, ancillary, flags, _ = self.line.recvmsg(_READ_BYTES, _ANCILLARY_BYTES)
            except BlockingIOError:
                return None
            except ConnectionError:
                raise EOFError from None
            if not data:
                raise EOFError
            for _, _, numbers in ancillary:
                self.descriptors.extend(array.array("i", numbers))
            if flags & _TRUNCATED:
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            received += data

    def close(self) -> None:
        self.line.close()
        while self.descriptors:
            os.close(self.descriptors.pop())
