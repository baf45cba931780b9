"""An OpenID provider on loopback: its metadata, its public keys, and tokens that it signs."""

import json
import time
from http.server import BaseHTTPRequestHandler

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.loopback import LoopbackDouble

RESOURCE = "https://code.example.com/mcp"


def new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class ProviderDouble(LoopbackDouble):
    def __init__(self):
        super().__init__(_Handler)
        self.issuer = f"http://{self._address}"
        self.keys = {"first": new_key()}
        self.paths = []

    def claims(self, **changes):
        """A claim that is None is left out."""
        usual = {"iss": self.issuer, "aud": RESOURCE, "sub": "u-1", "exp": time.time() + 600, "groups": ["web"]}
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def token(self, key_id="first", key=None, **changes):
        return jwt.encode(self.claims(**changes), key or self.keys[key_id], "RS256", {"kid": key_id})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        provider = self.server.double
        provider.paths.append(self.path)
        keys = [
            {**jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": name, "use": "sig"}
            for name, key in provider.keys.items()
        ]
        metadata = {"issuer": provider.issuer, "jwks_uri": f"{provider.issuer}/keys?tenant=1"}
        page = {"/.well-known/openid-configuration": metadata, "/keys?tenant=1": {"keys": keys}}.get(self.path)
        body = json.dumps(page).encode()
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
