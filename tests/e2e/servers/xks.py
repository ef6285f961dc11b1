"""An XKS proxy for tests, after AWS's specification, whose keys are on a PKCS#11 token."""

import hashlib
import hmac
import json
import os
import re
import struct
import threading

import cryptoki
from .json_server import JsonServer, Refusal, decode, encode
from .listener import spec

ACCESS_KEY_ID = "P11BENCHTESTKEY234567"
SECRET = "a/secret+of+forty+three+characters+or+more/0123456="
PREFIX = "/example/prefix"
REGION = "eu-west-1"
USAGES = {"k1": ["ENCRYPT", "DECRYPT"], "encrypt_only_key": ["ENCRYPT"],
          "decrypt_only_key": ["DECRYPT"], "impotent_key": []}
METADATA = b"test-proxy"
_NEEDED = {"health": ("kmsRequestId", "kmsOperation"),
           "metadata": ("kmsRequestId", "kmsOperation", "awsPrincipalArn")}
_ALL = (*_NEEDED["metadata"], "kmsKeyArn")


def refusal(status, name):
    return Refusal(status, {"errorName": f"{name}Exception"})


class XksProxy(JsonServer):
    environment = {"XKS_SECRET": SECRET}

    def __init__(self, authority, session, wants_client=False):
        self.secret = SECRET
        self.last_bodies = {}
        self._session = session
        self._key = session.generate_aes_key(256, encrypt=True, decrypt=True, sensitive=True)
        self._one_at_a_time = threading.Lock()
        super().__init__(authority, wants_client)

    def spec(self, host="127.0.0.1", prefix=PREFIX, **options):
        return spec(f"xks:https://{host}:{self.port}{prefix}", {
            "key": "k1", "region": REGION, "access_key_id": ACCESS_KEY_ID,
            "secret_env": "XKS_SECRET", "ca": self.authority.ca, **options})

    def answer(self, request):
        match = re.fullmatch(
            PREFIX + r"/kms/xks/v1/(?:(health)|keys/([\w.-]+)/(metadata|encrypt|decrypt))",
            request.path)
        if not match or request.method != "POST":
            raise refusal(404, "InvalidUriPath")
        if not self._is_signed(request):
            raise refusal(401, "AuthenticationFailed")
        name, key = match[1] or match[3], match[2]
        try:
            self.last_bodies[name] = body = json.loads(request.body)
            if not set(_NEEDED.get(name, _ALL)) <= set(body["requestMetadata"]):
                raise refusal(400, "Validation")
            if key is not None and key not in USAGES:
                raise refusal(404, "KeyNotFound")
            return 200, getattr(self, f"_{name}")(body, USAGES.get(key))
        except (KeyError, ValueError) as error:
            raise refusal(400, "Validation") from error

    def _is_signed(self, request):
        match = re.fullmatch(
            rf"AWS4-HMAC-SHA256 Credential={ACCESS_KEY_ID}/(\d{{8}}/{REGION}/kms-xks-proxy/"
            r"aws4_request), ?SignedHeaders=([\w;-]+), ?Signature=(\w+)",
            request.headers.get("authorization", ""))
        names = match[2].split(";") if match else []
        if not {"host", "x-amz-date"} <= set(names) <= set(request.headers):
            return False
        canonical = "\n".join([
            request.method, request.path, "",
            *(f"{name}:{request.headers[name]}" for name in names),
            "", match[2], hashlib.sha256(request.body).hexdigest()])
        key = f"AWS4{self.secret}".encode()
        for text in [*match[1].split("/"), "\n".join([
                "AWS4-HMAC-SHA256", request.headers["x-amz-date"], match[1],
                hashlib.sha256(canonical.encode()).hexdigest()])]:
            key = hmac.digest(key, text.encode(), "sha256")
        return key.hex() == match[3]

    def _health(self, body, usages):
        return {"xksProxyFleetSize": 1, "xksProxyVendor": "p11bench",
                "xksProxyModel": "test proxy", "ekmVendor": "SoftHSM",
                "ekmFleetDetails": [{"id": "1", "model": "v2", "healthStatus": "ACTIVE"}]}

    def _metadata(self, body, usages):
        return {"keySpec": "AES_256", "keyUsage": usages, "keyStatus": "ENABLED"}

    def _encrypt(self, body, usages):
        iv, aad = os.urandom(12), decode(body.get("additionalAuthenticatedData", ""))
        sealed = self._gcm("Encrypt", usages, body, iv, METADATA, decode(body["plaintext"]))
        reply = {"ciphertext": sealed[:-16], "initializationVector": iv,
                 "authenticationTag": sealed[-16:], "ciphertextMetadata": METADATA}
        if body.get("ciphertextDataIntegrityValueAlgorithm") == "SHA_256":
            # The value vouches that the ciphertext can be opened.
            self._gcm("Decrypt", usages, body, iv, METADATA, sealed)
            reply["ciphertextDataIntegrityValue"] = hashlib.sha256(
                aad + METADATA + iv + sealed).digest()
        return {name: encode(content) for name, content in reply.items()}

    def _decrypt(self, body, usages):
        try:
            return {"plaintext": encode(self._gcm(
                "Decrypt", usages, body, decode(body["initializationVector"]),
                decode(body.get("ciphertextMetadata", "")),
                decode(body["ciphertext"]) + decode(body["authenticationTag"])))}
        except cryptoki.Pkcs11Error as error:
            raise refusal(400, "InvalidCiphertext") from error

    def _gcm(self, direction, usages, body, iv, metadata, data):
        aad = decode(body.get("additionalAuthenticatedData", ""))
        if body["encryptionAlgorithm"] != "AES_GCM" or len(data) > 4316 or len(aad) > 8192:
            raise refusal(400, "Validation")
        if direction.upper() not in usages:
            raise refusal(400, "InvalidKeyUsage")
        if self.engines:
            self.engines.serve()
        framed = struct.pack(">H", len(aad)) + aad + bytes([len(metadata)]) + metadata
        how = cryptoki.mechanism(cryptoki.CKM.AES_GCM, cryptoki.Struct(
            iv, len(iv), 8 * len(iv), framed, len(framed), 128))
        with self._one_at_a_time:
            return self._session.run(direction, how, self._key, data)
