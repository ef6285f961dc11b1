"""Algorithms and operations as other people spell them."""

import re

_ALGORITHMS = {"rsaaeskeywrap": "rsa-aes-wrap", "rsapkcs1v15": "rsa-pkcs1"}
_OPERATIONS = {
    "encryption": "encrypt", "decryption": "decrypt", "signing": "sign", "signature": "sign",
    "verification": "verify", "hash": "digest", "generation": "generate", "derivation": "derive",
    "encapsulation": "encapsulate", "decapsulation": "decapsulate",
}
_WRAP_OPERATIONS = {"encrypt": "wrap", "decrypt": "unwrap"}


def bare(name: str) -> str:
    """What SHA-256, sha256 and Sha_256 have in common."""
    return re.sub(r"[\W_]+", "", name.casefold())


def our_names(algorithm: str, operation: str) -> tuple[str, str]:
    """A name that is not known stays as it is, in lower case."""
    algorithm = _ALGORITHMS.get(bare(algorithm), algorithm.lower().rstrip("."))
    operation = _OPERATIONS.get(bare(operation), operation.lower().rstrip("."))
    if algorithm == "rsa-aes-wrap":
        operation = _WRAP_OPERATIONS.get(operation, operation)
    if bare(algorithm) == "rsapkcs1" and operation in ("sign", "verify"):
        algorithm = "rsa-pkcs1-sign"
    return algorithm, operation
