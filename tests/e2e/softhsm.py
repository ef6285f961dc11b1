"""Private SoftHSM tokens, and the keys that a user might keep on them."""

import contextlib
import os
import subprocess

import cryptoki
from cryptoki import CKM
from modules import Source, find_library

CURVE_OIDS = {"P-256": "06082a8648ce3d030107", "P-384": "06052b81040022", "P-521": "06052b81040023"}


def configure_softhsm(folder):
    """Returns the environment under which SoftHSM keeps its tokens in `folder`."""
    (folder / "tokens").mkdir(parents=True)
    configuration = folder / "softhsm2.conf"
    configuration.write_text(f"directories.tokendir = {folder / 'tokens'}\nlog.level = ERROR\n")
    return {"SOFTHSM2_CONF": str(configuration)}


class Token(Source):
    def __init__(self, environment, label, pin):
        module = find_library("softhsm/libsofthsm2.so", "softhsm2")
        super().__init__(module, label, pin_value=pin)
        self.environment = environment
        self.pin = pin
        subprocess.run(
            ["softhsm2-util", "--init-token", "--free", "--label", label, "--pin", pin,
             "--so-pin", "officer-pin"],
            env={**os.environ, **environment}, check=True, stdout=subprocess.DEVNULL)

    @contextlib.contextmanager
    def session(self):
        with cryptoki.Module(self.module).initialized(self.environment) as module:
            session = cryptoki.Session(module, module.find_slot(self.label))
            session.login(self.pin)
            yield session

    def objects(self):
        """The attributes of every object, in an order that lets two listings be compared."""
        with self.session() as session:
            return sorted(map(session.attributes, session.find_all()), key=repr)

    def destroy(self, label):
        """Returns how many objects had this label."""
        with self.session() as session:
            doomed = [handle for handle in session.find_all()
                      if session.attributes(handle)["label"] == label]
            for handle in doomed:
                session.call("DestroyObject", handle)
        return len(doomed)

    def add_aes_key(self, label, bits=256, **attributes):
        with self.session() as session:
            session.generate_aes_key(
                bits, **{"token": True, "label": label, "sensitive": True, **attributes})

    def add_rsa_key(self, label, bits=2048, **attributes):
        """The attributes are the private key's, such as always_authenticate=True."""
        public = {"modulus_bits": bits, "public_exponent": b"\x01\x00\x01"}
        self._add_key_pair(CKM.RSA_PKCS_KEY_PAIR_GEN, label, public, attributes)

    def add_ec_key(self, label, curve="P-256", **attributes):
        public = {"ec_params": bytes.fromhex(CURVE_OIDS[curve])}
        self._add_key_pair(CKM.EC_KEY_PAIR_GEN, label, public, {"derive": True, **attributes})

    def _add_key_pair(self, mechanism, label, public, private):
        both = {"token": True, "label": label, "id": private.get("id", label.encode())}
        private["label"] = private.pop("private_label", label)
        with self.session() as session:
            session.generate_key_pair(
                mechanism, {**both, **public}, {**both, "sensitive": True, **private})
