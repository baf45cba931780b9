"""A private certificate authority for servers on loopback."""

import ssl
import subprocess

from tests.support.programs import require


def private_authority(folder):
    """A server's context, and the PEM file that a client must trust."""
    require("openssl")
    key, certificate = folder / "key.pem", folder / "ca.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext"
    argv = [*make.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(argv, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, str(certificate)
