"""The real Vault in development mode, and a relay in front of it for counting and faults."""

import contextlib
import http.client
import json
import ssl
import subprocess
import threading

from processes import kill_group, wait_until
from .json_server import JsonServer
from .listener import free_port, spec

ROOT_TOKEN = "root-token-of-the-tests"


class Vault:
    environment = {"VAULT_TOKEN": ROOT_TOKEN}

    def __init__(self, program, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.ca = folder / "vault-ca.pem"
        self.port = free_port()
        (folder / "extra.hcl").write_text('log_level = "error"\n')
        self._process = subprocess.Popen(
            [program, "server", "-dev-tls", f"-dev-tls-cert-dir={folder}", "-dev-no-store-token",
             f"-dev-listen-address=127.0.0.1:{self.port}", f"-dev-root-token-id={ROOT_TOKEN}",
             f"-config={folder / 'extra.hcl'}"],
            # It bundles the SDKs of several clouds, which would look for their hosts.
            env={"HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true",
                 "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"},
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        wait_until(lambda: self._process.poll() is not None or self._is_ready())
        assert self._process.poll() is None, "Vault did not start"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        kill_group(self._process)

    def connect(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port,
                                           context=ssl.create_default_context(cafile=self.ca))

    def call(self, method, path, /, **body):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, f"/v1/{path}", json.dumps(body) if body else None,
                               {"X-Vault-Token": ROOT_TOKEN})
            reply = connection.getresponse()
            content = json.loads(reply.read() or "{}")
        assert reply.status < 300 or content == {"errors": []}, content
        return content

    def _is_ready(self):
        with contextlib.suppress(OSError, AssertionError):
            return "secret/" in self.call("GET", "sys/mounts")


class Transit:
    """A mount of its own, so that tests do not see each other's keys."""

    def __init__(self, vault, mount):
        self.vault = vault
        self.mount = mount
        vault.call("POST", f"sys/mounts/{mount}", type="transit")

    def spec(self, **options):
        return spec(f"transit:https://127.0.0.1:{self.vault.port}/{self.mount}",
                    {"ca": self.vault.ca, **options})

    def call(self, method, path, **body):
        return self.vault.call(method, f"{self.mount}/{path}", **body)

    def keys(self):
        return self.call("LIST", "keys").get("data", {}).get("keys", [])

    def token(self, rights):
        """`rights` has the capabilities for each path under the mount."""
        self.vault.call("PUT", f"sys/policy/{self.mount}", policy=json.dumps({"path": {
            f"{self.mount}/{path}": {"capabilities": names.split()}
            for path, names in rights.items()}}))
        return self.vault.call("POST", "auth/token/create",
                               policies=[self.mount])["auth"]["client_token"]


class Relay(JsonServer):
    """Calls are named by what follows the mount, such as "encrypt"; "denied" counts the 403s."""

    def __init__(self, authority, transit):
        self.transit = transit
        self._local = threading.local()
        super().__init__(authority)

    def spec(self, **options):
        return spec(f"transit:https://127.0.0.1:{self.port}/{self.transit.mount}",
                    {"ca": self.authority.ca, **options})

    def name_of(self, request):
        name = request.path.split("/")[3].partition("?")[0]
        return f"{request.method} keys" if name == "keys" else name

    def converse(self, connection):
        with contextlib.closing(self.transit.vault.connect()) as self._local.connection:
            super().converse(connection)

    def answer(self, request):
        self._local.connection.request(request.method, request.path, request.body, request.headers)
        reply = self._local.connection.getresponse()
        if reply.status == 403:
            self.count("denied")
        return reply.status, json.loads(reply.read() or "null")
