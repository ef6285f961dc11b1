"""Fixtures for end-to-end tests.

P11BENCH names the binary and P11BENCH_FAKE_HSM the fake HSM's library. P11BENCH_NSS may name
another libsoftokn3.so than the system's, such as one with ML-KEM.
"""

import contextlib
import itertools
import os
import pathlib
import socket
import subprocess
import tempfile
import uuid

import pytest

from fake_hsm import FakeHsm
from modules import Source, find_library
from processes import P11bench, kill_group, wait_until
from servers.certificates import Authority
from servers.kacls import Kacls
from servers.kmip import KmipTestServer
from servers.vault import Relay, Transit, Vault
from servers.xks import XksProxy
from softhsm import Token, configure_softhsm

PIN = "user-pin-7351"


def pytest_collection_modifyitems(items):
    """Long tests go first, so that the others run beside them."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


def built_file(variable):
    if variable not in os.environ:
        pytest.fail(f"{variable} is not set: run these tests with scripts/test", pytrace=False)
    return pathlib.Path(os.environ[variable]).resolve(strict=True)


def nss_library():
    return os.environ.get("P11BENCH_NSS") or find_library("libsoftokn3.so", "libnss3")


@pytest.fixture
def module_environment():
    """Variables that this test's modules need. Every run of p11bench gets them."""
    return {}


@pytest.fixture
def p11bench(tmp_path, module_environment):
    runner = P11bench(built_file("P11BENCH"), tmp_path, module_environment)
    yield runner
    runner.stop_all()


@pytest.fixture
def make_token(tmp_path, module_environment):
    """make_token(label, pin) adds a token to this test's private SoftHSM."""
    environment = configure_softhsm(tmp_path / "softhsm")
    module_environment.update(environment)
    return lambda label, pin=PIN: Token(environment, label, pin)


@pytest.fixture
def token(make_token):
    return make_token("bench")


@pytest.fixture
def fake_hsm(tmp_path, request):
    """fake_hsm(settings) puts a fake in front of the `token` fixture, or of the token given."""
    folders = (tmp_path / f"fake-{number}" for number in itertools.count(1))

    def make(settings="", token=None):
        return FakeHsm(built_file("P11BENCH_FAKE_HSM"), next(folders),
                       token or request.getfixturevalue("token"), settings)
    return make


@pytest.fixture
def nss():
    """NSS softoken with no database, which needs no login."""
    return Source(nss_library(), "NSS Generic Crypto Services", init_reserved=(
        "configdir='' certPrefix='' keyPrefix='' secmod='' "
        "flags=readOnly,noCertDB,noModDB,forceOpen,optimizeSpace"))


@pytest.fixture
def nss_with_database(tmp_path):
    folder = tmp_path / "nss"
    folder.mkdir()
    (folder / "pin").write_text(PIN)
    subprocess.run(["certutil", "-N", "-d", f"sql:{folder}", "-f", folder / "pin"], check=True)
    return Source(nss_library(), "NSS Certificate DB", pin_value=PIN, init_reserved=(
        f"configdir='sql:{folder}' certPrefix='' keyPrefix='' secmod='secmod.db' "
        "flags=optimizeSpace"))


@pytest.fixture
def serve(token, module_environment):
    """serve(module) puts the `token` fixture behind `p11-kit server`, through that module."""
    with contextlib.ExitStack() as stack:
        def start(module):
            # pytest's own folders can be too long for a socket's address.
            address = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()), "socket")
            server = subprocess.Popen(
                ["p11-kit", "server", "--foreground", "--provider", module, "--name", address,
                 f"pkcs11:token={token.label}"],
                env={**os.environ, **token.environment}, stdout=subprocess.DEVNULL,
                start_new_session=True)
            stack.callback(kill_group, server)
            wait_until(lambda: is_listening(address) or server.poll() is not None)
            assert server.poll() is None, "p11-kit server did not start"
            module_environment["P11_KIT_SERVER_ADDRESS"] = f"unix:path={address}"
            return Source(find_library("pkcs11/p11-kit-client.so", "p11-kit-modules"),
                          token.label, pin_value=token.pin)
        yield start


@pytest.fixture
def remote_token(serve, token):
    return serve(token.module)


def is_listening(path):
    with socket.socket(socket.AF_UNIX) as connection:
        return connection.connect_ex(str(path)) == 0


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def xks_proxy(authority, make_token, module_environment):
    """xks_proxy(wants_client) starts one, over a SoftHSM token of its own."""
    module_environment.update(XksProxy.environment)
    with contextlib.ExitStack() as stack:
        session = stack.enter_context(make_token("xks").session())
        yield lambda wants_client=False: stack.enter_context(
            XksProxy(authority, session, wants_client))


@pytest.fixture
def xks(xks_proxy):
    return xks_proxy()


@pytest.fixture
def kacls(authority, module_environment):
    with Kacls(authority) as server:
        module_environment.update(server.environment)
        yield server


@pytest.fixture
def kmip(authority, tmp_path):
    with KmipTestServer(authority, tmp_path / "kmip") as server:
        yield server


@pytest.fixture(scope="session")
def vault(tmp_path_factory):
    if "P11BENCH_VAULT" not in os.environ:
        pytest.skip("P11BENCH_VAULT does not name Vault's program")
    with Vault(os.environ["P11BENCH_VAULT"], tmp_path_factory.mktemp("vault")) as server:
        yield server


@pytest.fixture
def transit(vault, module_environment):
    module_environment.update(vault.environment)
    return Transit(vault, f"transit-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def relay(authority, transit):
    with Relay(authority, transit) as server:
        yield server
