"""PyKMIP: its own server as Debian ships it, and its engine behind a port that tests control."""

import contextlib
import logging
import os
import socket
import sqlite3
import subprocess

from cryptography.hazmat.primitives import hashes, keywrap, serialization
from cryptography.hazmat.primitives.asymmetric import padding
from kmip.core import enums, exceptions, policy, utils
from kmip.core.messages import contents, messages, payloads
from kmip.pie.client import ProxyKmipClient
from kmip.services.server.engine import KmipEngine

from processes import kill_group, wait_until
from .listener import Listener, free_port, spec


class _Database:
    environment = {}

    def spec(self, host="127.0.0.1", **options):
        certificate, key = self.authority.client
        return spec(f"kmip:{host}:{self.port}",
                    {"ca": self.authority.ca, "cert": certificate, "cert_key": key, **options})

    def objects(self):
        """The identifier, names, state and value of each."""
        with contextlib.closing(sqlite3.connect(self.database, timeout=60)) as database:
            return database.execute("""
                SELECT uid, group_concat(name), state, value FROM managed_objects
                LEFT JOIN managed_object_names ON mo_uid = uid LEFT JOIN crypto_objects USING (uid)
                GROUP BY uid""").fetchall()

    def client(self):
        """PyKMIP's own, as the same user."""
        certificate, key = map(str, self.authority.client)
        return ProxyKmipClient("127.0.0.1", self.port, certificate, key, str(self.authority.ca),
                               "PROTOCOL_TLS", config_file=os.devnull)


class PyKmip(_Database):
    def __init__(self, authority, folder):
        (folder / "policies").mkdir(parents=True)
        self.authority = authority
        self.port = free_port()
        self.database = folder / "keys.db"
        certificate, key = authority.server
        (folder / "server.conf").write_text("\n".join([
            "[server]", "hostname=127.0.0.1", f"port={self.port}", f"ca_path={authority.ca}",
            f"certificate_path={certificate}", f"key_path={key}", "auth_suite=TLS1.2",
            "enable_tls_client_auth=True", f"policy_path={folder / 'policies'}",
            f"database_path={self.database}", "logging_level=ERROR"]))
        self._process = subprocess.Popen(
            ["pykmip-server", "-f", folder / "server.conf", "-l", folder / "server.log"],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        wait_until(lambda: self._process.poll() is not None or self._is_listening())
        assert self._process.poll() is None, "pykmip-server did not start"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        kill_group(self._process)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class _Engine(KmipEngine):
    """Adds RSA encryption, which PyKMIP lacks. No padding means RSA-AES key wrap, as to Cosmian."""

    refused = ()
    refuses_groups = hides_what_is_gone = False

    def _get_object_with_access_controls(self, *arguments):
        try:
            return super()._get_object_with_access_controls(*arguments)
        except exceptions.ItemNotFound as error:
            raise exceptions.PermissionDenied("No.") if self.hides_what_is_gone else error

    def _set_attribute_on_managed_object(self, managed_object, attribute):
        if self.refuses_groups and attribute[0] == "Object Group":
            raise exceptions.InvalidField("There are no groups.")
        super()._set_attribute_on_managed_object(managed_object, attribute)

    def _process_operation(self, operation, payload):
        if operation.name in self.refused:
            raise exceptions.PermissionDenied("The test forbids it.")
        if operation.name not in ("ENCRYPT", "DECRYPT") or (
                payload.cryptographic_parameters.cryptographic_algorithm.name != "RSA"):
            return super()._process_operation(operation, payload)
        key = self._get_object_with_access_controls(payload.unique_identifier, enums.Operation.GET)
        method = payload.cryptographic_parameters.padding_method.name
        scheme = padding.PKCS1v15() if method == "PKCS1v15" else padding.OAEP(
            padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
        if operation.name == "ENCRYPT":
            public, fresh = serialization.load_der_public_key(key.value), os.urandom(32)
            return payloads.EncryptResponsePayload(
                payload.unique_identifier,
                public.encrypt(fresh, scheme)
                + keywrap.aes_key_wrap_with_padding(fresh, payload.data)
                if method == "NONE" else public.encrypt(payload.data, scheme))
        if key.value not in self.private_keys:
            self.private_keys[key.value] = serialization.load_der_private_key(key.value, None)
        size = key.cryptographic_length // 8
        opened = self.private_keys[key.value].decrypt(payload.data[:size], scheme)
        return payloads.DecryptResponsePayload(
            payload.unique_identifier,
            keywrap.aes_key_unwrap_with_padding(opened, payload.data[size:])
            if method == "NONE" else opened)


class KmipTestServer(_Database, Listener):
    """A call's name is PyKMIP's, such as "ENCRYPT", and its reply the list of its items."""

    def __init__(self, authority, folder):
        logging.getLogger("kmip").setLevel(logging.CRITICAL)
        folder.mkdir(parents=True, exist_ok=True)
        self.database = folder / "keys.db"
        self.engine = _Engine(policy.policies, self.database)
        self.engine.private_keys = {}
        super().__init__(authority, wants_client=True)

    def converse(self, connection):
        with connection.makefile("rb") as reader:
            while header := reader.read(8):
                rest = reader.read(int.from_bytes(header[4:], "big"))
                name, response = self._answer(header + rest)
                self.count(name)
                reply = self.tamper(name, response.batch_items)
                if not isinstance(reply, list):
                    return self.send_raw(connection, reply)
                response.batch_items = reply
                stream = utils.BytearrayStream()
                response.write(stream, contents.protocol_version_to_kmip_version(
                    response.response_header.protocol_version))
                connection.sendall(stream.buffer)

    def _answer(self, data):
        request = messages.RequestMessage()
        try:
            request.read(utils.BytearrayStream(data), enums.KMIPVersion.KMIP_1_2)
            return (request.batch_items[0].operation.value.name,
                    self.engine.process_request(request, ("client", None))[0])
        except (ValueError, exceptions.KmipError, exceptions.StreamNotEmptyError):
            return "unreadable", self.engine.build_error_response(
                contents.ProtocolVersion(1, 0), enums.ResultReason.INVALID_MESSAGE, "Unreadable.")
