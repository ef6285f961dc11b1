"""A key service for Google Workspace, for tests. Its tokens are JWTs that it signs itself."""

import base64
import hmac
import json
import os
import time

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .json_server import JsonServer, Refusal, decode, encode
from .listener import spec


def _text(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def refusal(status, message):
    return Refusal(status, {"code": status, "message": message, "details": ""})


class Kacls(JsonServer):
    def __init__(self, authority):
        self._issuer_key = os.urandom(32)
        self._cipher = AESGCM(os.urandom(32))
        self.environment = {"AUTHENTICATION": self.token(),
                            "AUTHORIZATION": self.token(role="writer", resource_name="document")}
        super().__init__(authority)

    def spec(self, **options):
        return spec(f"kacls:https://127.0.0.1:{self.port}/cse", {
            "authentication_env": "AUTHENTICATION", "authorization_env": "AUTHORIZATION",
            "ca": self.authority.ca, **options})

    def token(self, lifetime=86_400, **claims):
        signed = ".".join(_text(json.dumps(part).encode()) for part in (
            {"alg": "HS256"}, {"email": "a@example.com", "exp": time.time() + lifetime, **claims}))
        return f"{signed}.{self._signature(signed)}"

    def answer(self, request):
        if (request.method, request.path) == ("GET", "/cse/status"):
            return 200, {"server_type": "KACLS", "vendor_id": "p11bench", "version": "test",
                         "operations_supported": ["wrap", "unwrap"]}
        if request.method != "POST" or request.path not in ("/cse/wrap", "/cse/unwrap"):
            raise refusal(404, "no such method")
        body = json.loads(request.body)
        json.loads(body["reason"])
        self._claims(body["authentication"])
        claims = self._claims(body["authorization"])
        wraps = request.path == "/cse/wrap"
        if claims.get("role") not in ("writer", "upgrader" if wraps else "reader"):
            raise refusal(403, "the role does not allow this")
        if self.engines:
            self.engines.serve()
        resource = claims["resource_name"].encode()
        if wraps:
            iv = os.urandom(12)
            return 200, {"wrapped_key": encode(
                iv + self._cipher.encrypt(iv, decode(body["key"]), resource))}
        try:
            blob = decode(body["wrapped_key"])
            return 200, {"key": encode(self._cipher.decrypt(blob[:12], blob[12:], resource))}
        except InvalidTag as error:
            raise refusal(400, "the key cannot be unwrapped") from error

    def _signature(self, signed):
        return _text(hmac.digest(self._issuer_key, signed.encode(), "sha256"))

    def _claims(self, token):
        signed, _, signature = token.rpartition(".")
        # A careless server repeats what it was sent.
        if signature != self._signature(signed):
            raise refusal(401, f"bad token {token}")
        claims = json.loads(base64.urlsafe_b64decode(signed.partition(".")[2] + "=="))
        if claims["exp"] < time.time():
            raise refusal(401, f"expired token {token}")
        return claims
