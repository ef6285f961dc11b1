"""Runs one server until standard input ends, and first prints a line of JSON about it.

From tests/e2e: python3 -m servers xks|kacls|kmip|transit FOLDER [ENGINES MILLISECONDS]
Transit needs P11BENCH_VAULT, the path of Vault.
"""

import contextlib
import json
import os
import pathlib
import sys

from softhsm import Token, configure_softhsm
from .certificates import Authority
from .kacls import Kacls
from .kmip import PyKmip
from .listener import Engines
from .vault import Transit, Vault
from .xks import XksProxy


def main(kind, folder, engines=None, milliseconds=None):
    folder = pathlib.Path(folder).resolve()
    authority = Authority(folder / "certificates")
    with contextlib.ExitStack() as stack:
        if kind == "xks":
            token = Token(configure_softhsm(folder / "softhsm"), "xks", "1234")
            server = XksProxy(authority, stack.enter_context(token.session()))
        elif kind == "transit":
            server = Vault(os.environ["P11BENCH_VAULT"], folder / "vault")
        else:
            server = Kacls(authority) if kind == "kacls" else PyKmip(authority, folder / "kmip")
        stack.enter_context(server)
        if engines:
            server.engines = Engines(int(engines), float(milliseconds) / 1000)
        source = Transit(server, "transit") if kind == "transit" else server
        print(json.dumps({"source": source.spec(), "environment": server.environment,
                          "port": server.port}), flush=True)
        sys.stdin.read()


if len(sys.argv) < 3:
    sys.exit(__doc__)
main(*sys.argv[1:])
