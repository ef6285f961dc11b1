"""JSON over HTTP/1.1."""

import base64
import collections
import json

from .listener import Listener

Request = collections.namedtuple("Request", "method path headers body")


class Refusal(Exception):
    """Its arguments are a reply: a status and the JSON."""


def encode(data):
    return base64.b64encode(data).decode()


def decode(text):
    return base64.b64decode(text, validate=True)


class JsonServer(Listener):
    """A reply is a status and the JSON, and perhaps a dictionary of headers."""

    engines = None

    def name_of(self, request):
        return request.path.rpartition("/")[2]

    def answer(self, request):
        raise NotImplementedError

    def converse(self, connection):
        with connection.makefile("rb") as reader:
            while request := _read(reader):
                name = self.name_of(request)
                self.count(name)
                try:
                    reply = self.answer(request)
                except Refusal as refusal:
                    self.count(refusal.args[0])
                    reply = refusal.args
                reply = self.tamper(name, reply)
                if not isinstance(reply, tuple):
                    return self.send_raw(connection, reply)
                if _write(connection, *reply).get("Connection") == "close":
                    return


def _read(reader):
    if not (line := reader.readline()):
        return None
    method, path, _ = line.decode().split()
    headers = {}
    while line := reader.readline().decode().strip():
        name, _, content = line.partition(":")
        headers[name.lower()] = content.strip()
    return Request(method, path, headers, reader.read(int(headers.get("content-length", 0))))


def _write(connection, status, content, headers=()):
    body = b"" if content is None else (
        content if isinstance(content, bytes) else json.dumps(content).encode())
    headers = {"Content-Type": "application/json", "Content-Length": len(body), **dict(headers)}
    lines = [f"HTTP/1.1 {status} -", *(f"{name}: {text}" for name, text in headers.items())]
    connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
    return headers
