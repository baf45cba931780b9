"""A loopback embeddings service that answers as Voyage's API reference says, or as OpenAI's does.

Its "model" gives each word a direction, and the same one to the words of each group in `SYNONYMS`.
"""

import base64
import json
import re
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit
from zlib import crc32

import numpy as np

from tests.support.loopback import LoopbackDouble

SYNONYMS = [("shrink", "gzip", "compress"), ("bandwidth", "level")]
_CONCEPTS = {word: group[0] for group in SYNONYMS for word in group}


class EmbeddingsDouble(LoopbackDouble):
    def __init__(self, *, key="sk-test-0123456789", voyage=True):
        self.key, self.voyage = key, voyage
        self.width = 1024
        self.most_tokens = 120_000
        self.requests = []
        """Each body, answered or not."""
        self.embedded = []
        """Each text that got a vector."""
        self.intercept = lambda body: None
        """May give (status, headers, JSON) to answer with instead."""
        self.delay = 0.0
        self.headers = {}
        """Of the last request."""
        double = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                double.headers, path = self.headers, urlsplit(self.path).path
                status, headers, reply = double._answer(path, self.headers.get("Authorization"), body)
                data = json.dumps(reply).encode()
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *arguments):
                pass

        super().__init__(Handler)
        self.url = f"http://{self._address}/v1"

    @property
    def settings(self):
        if self.voyage:
            return {"embedder": "voyage", "url": self.url, "voyage_api_key": self.key}
        return {"embedder": "openai", "url": self.url, "model": "tiny", **({"api_key": self.key} if self.key else {})}

    def _answer(self, path, authorization, body):
        self.requests.append(body)
        time.sleep(self.delay)
        if path != "/v1/embeddings":
            return self._error(404, "Not Found")
        if authorization != (self.key and f"Bearer {self.key}"):
            return self._error(401, f"Provided API key is invalid: {authorization}")
        if answer := self.intercept(body):
            return answer
        texts = body["input"]
        tokens = sum(len(text) // 3 + 1 for text in texts)
        if not 0 < len(texts) <= 1000 or not all(texts):
            return self._error(400, "The request body is not valid.")
        if tokens > self.most_tokens:
            said = f"The max allowed tokens per submitted batch is {self.most_tokens}. Your batch has {tokens} tokens."
            return self._error(400, said)
        self.embedded += texts
        packed = body.get("encoding_format") == "base64"
        vectors = [
            base64.b64encode(one.tobytes()).decode() if packed else one.tolist() for one in map(self._vector, texts)
        ]
        data = [{"object": "embedding", "embedding": one, "index": index} for index, one in enumerate(vectors)]
        return 200, {}, {"object": "list", "data": data, "model": body["model"], "usage": {"total_tokens": tokens}}

    def _error(self, status, message):
        return status, {}, {"detail": message} if self.voyage else {"error": {"message": message}}

    def _vector(self, text):
        vector = np.zeros(self.width, "<f4")
        for word in {"", *re.findall("[a-z]+", text.lower())}:
            vector[crc32(_CONCEPTS.get(word, word).encode()) % self.width] += 3 if word in _CONCEPTS else 1
        return vector / np.linalg.norm(vector)
