"""The HTTP server under every double."""

import threading
from http.server import ThreadingHTTPServer


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """A client that hangs up or distrusts the certificate is part of several tests."""


class LoopbackDouble:
    """Serves while its `with` block lasts. The handler finds it as `self.server.double`."""

    def __init__(self, handler):
        self._stopping = threading.Event()
        self._server = _Server(("127.0.0.1", 0), handler)
        self._server.double = self
        self._address = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()
