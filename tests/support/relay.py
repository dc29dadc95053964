"""A TCP relay to the API server, which a test can cut for one client alone."""

import socket
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import yaml


class Relay:
    def __init__(self, cluster, folder):
        config = yaml.safe_load(Path(cluster.env["KUBECONFIG"]).read_text())
        address = urlsplit(config["clusters"][0]["cluster"]["server"])
        self._target, self._listener = (
            (address.hostname, address.port),
            socket.create_server(("127.0.0.1", 0)),
        )
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{self._listener.getsockname()[1]}"
        self.kubeconfig = folder / "relayed.kubeconfig"
        self.kubeconfig.write_text(yaml.safe_dump(config))
        self.is_cut, self.refused, self._sockets = False, 0, []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_cut = True
        while self._sockets:
            with suppress(OSError), self._sockets.pop() as each:
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.is_cut:
                    self.refused += 1
                    near.close()
                    continue
                self._sockets += [near, far := socket.create_connection(self._target)]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=_copy, args=pair, daemon=True).start()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
