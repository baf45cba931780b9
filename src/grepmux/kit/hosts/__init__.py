"""What the backends of code hosts share. A new host subclasses `backend.CodeHost` and speaks through `client`."""
