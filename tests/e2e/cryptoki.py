"""Just enough of a PKCS#11 client to prepare and inspect tokens."""

import contextlib
import ctypes
import enum
import struct
from unittest import mock

ULONG = ctypes.c_ulong
OUTPUT_ROOM = 1 << 16

# In the order of CK_FUNCTION_LIST.
FUNCTIONS = """
    Initialize Finalize GetInfo GetFunctionList GetSlotList GetSlotInfo GetTokenInfo
    GetMechanismList GetMechanismInfo InitToken InitPIN SetPIN OpenSession CloseSession
    CloseAllSessions GetSessionInfo GetOperationState SetOperationState Login Logout CreateObject
    CopyObject DestroyObject GetObjectSize GetAttributeValue SetAttributeValue FindObjectsInit
    FindObjects FindObjectsFinal EncryptInit Encrypt EncryptUpdate EncryptFinal DecryptInit Decrypt
    DecryptUpdate DecryptFinal DigestInit Digest DigestUpdate DigestKey DigestFinal SignInit Sign
    SignUpdate SignFinal SignRecoverInit SignRecover VerifyInit Verify VerifyUpdate VerifyFinal
    VerifyRecoverInit VerifyRecover DigestEncryptUpdate DecryptDigestUpdate SignEncryptUpdate
    DecryptVerifyUpdate GenerateKey GenerateKeyPair WrapKey UnwrapKey DeriveKey SeedRandom
    GenerateRandom""".split()

# Name: (number, Python type).
ATTRIBUTES = {
    "object_class": (0x0, int), "token": (0x1, bool), "private": (0x2, bool),
    "label": (0x3, str), "value": (0x11, bytes), "key_type": (0x100, int), "id": (0x102, bytes),
    "sensitive": (0x103, bool), "encrypt": (0x104, bool), "decrypt": (0x105, bool),
    "wrap": (0x106, bool), "unwrap": (0x107, bool), "sign": (0x108, bool),
    "verify": (0x10A, bool), "derive": (0x10C, bool), "modulus": (0x120, bytes),
    "modulus_bits": (0x121, int), "public_exponent": (0x122, bytes), "value_len": (0x161, int),
    "extractable": (0x162, bool), "modifiable": (0x170, bool), "ec_params": (0x180, bytes),
    "ec_point": (0x181, bytes), "always_authenticate": (0x202, bool),
    "parameter_set": (0x61D, int),
}

CKF_OS_LOCKING_OK = 2
CKF_RW_SESSION = 2
CKF_SERIAL_SESSION = 4
CKK_GENERIC_SECRET = 0x10
CKK_AES = 0x1F
CKO_SECRET_KEY = 4
CKU_USER = 1


class CKM(enum.IntEnum):
    RSA_PKCS_KEY_PAIR_GEN = 0x0
    RSA_PKCS = 0x1
    RSA_PKCS_OAEP = 0x9
    SHA256_RSA_PKCS = 0x40
    SHA256_RSA_PKCS_PSS = 0x43
    SHA256 = 0x250
    SHA224 = 0x255
    SHA384 = 0x260
    SHA512 = 0x270
    EC_KEY_PAIR_GEN = 0x1040
    RSA_AES_KEY_WRAP = 0x1054
    AES_KEY_GEN = 0x1080
    AES_ECB = 0x1081
    AES_CTR = 0x1086
    AES_GCM = 0x1087
    AES_CMAC = 0x108A


class Pkcs11Error(Exception):
    def __init__(self, function, code):
        super().__init__(f"C_{function} returned {code:#x}")
        self.code = code


class Struct:
    """A C struct of words. A field that is not an int becomes a pointer to its bytes."""

    def __init__(self, *fields):
        self.buffers = []
        words = [self._word(field) for field in fields]
        self._as_parameter_ = (ULONG * len(words))(*words)

    def _word(self, field):
        if isinstance(field, int):
            return field
        if not field:
            return 0
        buffer = ctypes.create_string_buffer(bytes(field), len(field))
        # The field may itself point at buffers, which must stay alive.
        self.buffers.append((buffer, field))
        return ctypes.addressof(buffer)

    def __bytes__(self):
        return bytes(self._as_parameter_)

    def __len__(self):
        return ctypes.sizeof(self._as_parameter_)


def mechanism(number, parameter=b""):
    return Struct(number, parameter, len(parameter))


def template(attributes):
    """The pointer and count that describe {name: value}."""
    fields = []
    for name, content in attributes.items():
        number, kind = ATTRIBUTES[name]
        if kind is str:
            content = content.encode()
        elif kind is not bytes:
            content = struct.pack("?" if kind is bool else "L", content)
        fields += [number, content, len(content)]
    return Struct(*fields), len(attributes)


class Module:
    def __init__(self, path):
        functions = ctypes.POINTER(ctypes.c_void_p)()
        code = ctypes.CDLL(str(path)).C_GetFunctionList(ctypes.byref(functions))
        if code:
            raise Pkcs11Error("GetFunctionList", code)
        # The list begins with its version.
        self.addresses = {name: functions[1 + i] for i, name in enumerate(FUNCTIONS)}

    def call(self, name, *arguments):
        function = ctypes.CFUNCTYPE(ULONG)(self.addresses[name])
        code = function(*(ULONG(each) if isinstance(each, int) else each for each in arguments))
        if code:
            raise Pkcs11Error(name, code)

    @contextlib.contextmanager
    def initialized(self, environment):
        with mock.patch.dict("os.environ", environment):
            self.call("Initialize", Struct(0, 0, 0, 0, CKF_OS_LOCKING_OK, 0))
        try:
            yield self
        finally:
            self.call("Finalize", None)

    def token_info(self, slot):
        info = ctypes.create_string_buffer(256)
        self.call("GetTokenInfo", slot, info)
        *texts, flags, max_sessions = struct.unpack_from("32s32s16s16sLL", info)
        # Total and free public memory, then total and free private memory.
        memory = struct.unpack_from("4L", info, struct.calcsize("96s7L"))
        names = ("label", "manufacturer", "model", "serial")
        return {"flags": flags, "max_sessions": max_sessions, "memory": memory,
                **{name: text.decode().rstrip() for name, text in zip(names, texts)}}

    def find_slot(self, label):
        slots = (ULONG * 64)()
        size = ULONG(len(slots))
        self.call("GetSlotList", 1, None, ctypes.byref(ULONG()))  # SoftHSM rescans only on this.
        self.call("GetSlotList", 1, slots, ctypes.byref(size))
        return next(slot for slot in slots[:size.value] if self.token_info(slot)["label"] == label)


class Session:
    def __init__(self, module, slot, flags=CKF_RW_SESSION):
        self.module = module
        self.slot = slot
        handle = ULONG()
        module.call("OpenSession", slot, CKF_SERIAL_SESSION | flags, None, None,
                    ctypes.byref(handle))
        self.handle = handle.value

    def call(self, name, *arguments):
        self.module.call(name, self.handle, *arguments)

    def call_for_handle(self, name, *arguments):
        handle = ULONG()
        self.call(name, *arguments, ctypes.byref(handle))
        return handle.value

    def call_for_bytes(self, name, *arguments):
        output = ctypes.create_string_buffer(OUTPUT_ROOM)
        size = ULONG(OUTPUT_ROOM)
        self.call(name, *arguments, output, ctypes.byref(size))
        return output.raw[:size.value]

    def login(self, pin, role=CKU_USER):
        self.call("Login", role, pin.encode(), len(pin.encode()))

    def generate_aes_key(self, bits, **attributes):
        return self.call_for_handle("GenerateKey", mechanism(CKM.AES_KEY_GEN),
                                    *template({"value_len": bits // 8, **attributes}))

    def generate_key_pair(self, number, public, private):
        public_key = ULONG()
        private_key = self.call_for_handle("GenerateKeyPair", mechanism(number), *template(public),
                                           *template(private), ctypes.byref(public_key))
        return public_key.value, private_key

    def run(self, name, how, key, data):
        """One whole "Encrypt", "Decrypt" or "Sign"."""
        self.call(name + "Init", how, key)
        return self.call_for_bytes(name, data, len(data))

    def run_in_parts(self, name, how, key, parts, signature=None):
        """Also "Verify", which needs the signature, and "Digest", whose key is None."""
        self.call(name + "Init", how, *([] if key is None else [key]))
        output = b""
        for part in parts:
            if name in ("Encrypt", "Decrypt"):
                output += self.call_for_bytes(name + "Update", part, len(part))
            else:
                self.call(name + "Update", part, len(part))
        if name == "Verify":
            return self.call("VerifyFinal", signature, len(signature))
        return output + self.call_for_bytes(name + "Final")

    def find_all(self):
        self.call("FindObjectsInit", None, 0)
        handles = (ULONG * 100_000)()
        size = self.call_for_handle("FindObjects", handles, len(handles))
        self.call("FindObjectsFinal")
        return handles[:size]

    def attributes(self, handle):
        """Those of ATTRIBUTES that the object has and reveals."""
        found = {}
        for name, (number, kind) in ATTRIBUTES.items():
            query = Struct(number, bytes(OUTPUT_ROOM), OUTPUT_ROOM)
            try:
                self.call("GetAttributeValue", handle, query, 1)
            except Pkcs11Error:
                continue
            _, address, size = struct.unpack("LLL", bytes(query))
            content = ctypes.string_at(address, size)
            if kind is str:
                content = content.decode()
            elif kind is not bytes:
                content, = struct.unpack("?" if kind is bool else "L", content)
            found[name] = content
        return found
