"""Sends packets over a stream, each after its length. macOS has no Unix sockets that keep packets apart."""

import socket

LENGTH_BYTES = 4


def send(connection: socket.socket, packet: bytes) -> None:
    # The application may have made SIGPIPE fatal.
    connection.sendall(len(packet).to_bytes(LENGTH_BYTES, "big") + packet, getattr(socket, "MSG_NOSIGNAL", 0))


def receive(connection: socket.socket) -> bytes:
    """The next packet. Empty if the connection has ended."""
    return _exactly(connection, int.from_bytes(_exactly(connection, LENGTH_BYTES), "big"))


def _exactly(connection: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (block := connection.recv(min(size - len(data), 1 << 16))):
            return b""
        data += block
    return bytes(data)
