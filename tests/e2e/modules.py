"""Finds installed PKCS#11 modules and writes the URIs that name them."""

import pathlib
import sysconfig
import urllib.parse

LIBRARY_FOLDERS = (f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}", "/usr/lib64", "/usr/lib")


def find_library(name, package):
    for folder in LIBRARY_FOLDERS:
        path = pathlib.Path(folder, name)
        if path.exists():
            return path
    raise FileNotFoundError(f"{name} is missing: install {package}")


def pkcs11_uri(module, token, *, key=None, name=None, **options):
    """A source for p11bench. `key` is an existing key's label, and `name` the source's.

    Options are query attributes with "_" for "-"; one that is None is left out.
    """
    def join(separator, attributes):
        return separator.join(
            f"{attribute.replace('_', '-')}={urllib.parse.quote(str(content))}"
            for attribute, content in attributes.items() if content is not None)

    path = join(";", {"token": token, "object": key})
    query = join("&", {"module_path": module, **options})
    return (f"{name}=" if name else "") + f"pkcs11:{path}?{query}"


class Source:
    """A token as seen through one module."""

    def __init__(self, module, label, **options):
        self.module = module
        self.label = label
        self._options = options

    def uri(self, **options):
        """Holds what is needed to log in; pin_value=None leaves the PIN out."""
        return pkcs11_uri(self.module, self.label, **{**self._options, **options})
