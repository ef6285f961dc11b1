"""Holds the fake HSM to its manual, so that tests which rely on it mean something."""

import concurrent.futures
import contextlib
import ctypes
import hashlib
import os
import pathlib
import signal
import subprocess
import sys
import time

import pytest

import cryptoki
from cryptoki import CKM, Session, Struct, mechanism, template
from processes import wait_until
from softhsm import CURVE_OIDS

KNOWN_ANSWERS = pathlib.Path(__file__).parents[2] / "src/sources/openssl/known_answers.txt"
AES = {"object_class": cryptoki.CKO_SECRET_KEY, "key_type": cryptoki.CKK_AES}
SECRET = {**AES, "key_type": cryptoki.CKK_GENERIC_SECRET, "extractable": True}
ECB = mechanism(CKM.AES_ECB)
ECDSA = mechanism(0x1041)
OAEP_PARAMETERS = {"sha1": Struct(0x220, 1, 1, 0, 0), "sha256": Struct(0x250, 2, 1, 0, 0)}
BLOCK = bytes(range(16))
PARTS = [BLOCK, 3 * BLOCK, b"end"]
MESSAGE = b"".join(PARTS)
LUNA_CRYPTO_USER = 0x80000001
CKO_PUBLIC_KEY = 2
CKO_PRIVATE_KEY = 3
# Seconds, far beyond what a busy machine adds to a call.
AGES = 10

CKR_ATTRIBUTE_VALUE_INVALID = 0x13
CKR_DATA_LEN_RANGE = 0x21
CKR_DEVICE_ERROR = 0x30
CKR_DEVICE_MEMORY = 0x31
CKR_FUNCTION_NOT_SUPPORTED = 0x54
CKR_MECHANISM_INVALID = 0x70
CKR_MECHANISM_PARAM_INVALID = 0x71
CKR_PIN_INCORRECT = 0xA0
CKR_PIN_LOCKED = 0xA4
CKR_SESSION_COUNT = 0xB1
CKR_SIGNATURE_INVALID = 0xC0
CKR_TEMPLATE_INCOMPLETE = 0xD0
CKR_TEMPLATE_INCONSISTENT = 0xD1


def known_answer(prefix):
    lines = KNOWN_ANSWERS.read_text().splitlines()
    fields = next(line for line in lines if line.startswith(prefix + " ")).split()[2:]
    return {name: bytes.fromhex(digits) for name, digits in (each.split("=") for each in fields)}


@contextlib.contextmanager
def connect(fake, login=True):
    with cryptoki.Module(fake.module).initialized(fake.token.environment) as module:
        session = Session(module, module.find_slot(fake.label))
        if login:
            session.login(fake.pin)
        yield session


@contextlib.contextmanager
def refused(code):
    with pytest.raises(cryptoki.Pkcs11Error) as error:
        yield
    assert error.value.code == code


def import_key(session, kind, secret, **attributes):
    return session.call_for_handle(
        "CreateObject", *template({**kind, "value": secret, **attributes}))


def unwrap(session, how, key, wrapped, attributes):
    return session.call_for_handle(
        "UnwrapKey", how, key, wrapped, len(wrapped), *template(attributes))


def generate_rsa(session, number=CKM.RSA_PKCS_KEY_PAIR_GEN, crypts=True):
    public = {"modulus_bits": 2048, "public_exponent": b"\x01\x00\x01", "encrypt": crypts}
    return session.generate_key_pair(number, public, {"decrypt": crypts})


def draw(session):
    session.call("GenerateRandom", ctypes.create_string_buffer(8), 8)


def seconds(function, *arguments):
    start = time.monotonic()
    function(*arguments)
    return time.monotonic() - start


def more_sessions(first, number):
    return [Session(first.module, first.slot) for _ in range(number)]


def draw_at_once(sessions):
    with concurrent.futures.ThreadPoolExecutor(len(sessions)) as threads:
        list(threads.map(draw, sessions))


@contextlib.contextmanager
def other_process(fake, calls):
    """Has so many draws under way at once, and is killed at the end."""
    program = """if True:
        import ctypes, sys, threading, cryptoki
        with cryptoki.Module(sys.argv[1]).initialized({}) as module:
            slot = module.find_slot(sys.argv[2])
            for session in [cryptoki.Session(module, slot) for _ in range(int(sys.argv[3]))]:
                threading.Thread(target=session.call, args=(
                    "GenerateRandom", ctypes.create_string_buffer(8), 8)).start()
            threading.Event().wait()"""
    before = fake.count("C_GenerateRandom")
    with subprocess.Popen([sys.executable, "-c", program, fake.module, fake.label, str(calls)],
                          cwd=pathlib.Path(__file__).parent,
                          env={**os.environ, **fake.token.environment}) as process:
        try:
            wait_until(lambda: fake.count("C_GenerateRandom") == before + calls)
            time.sleep(0.05)  # A call is counted just before it is booked.
            yield
        finally:
            process.kill()


def gcm(iv, aad=b"", iv_bits=None):
    return Struct(iv, len(iv), 8 * len(iv) if iv_bits is None else iv_bits, aad, len(aad), 128)


def oaep_encrypt(public_key, hash_name, message):
    """RFC 8017, section 7.1.1."""
    def masked(data, seed):
        mask = b"".join(hashlib.new(hash_name, seed + i.to_bytes(4, "big")).digest()
                        for i in range(len(data)))
        return bytes(a ^ b for a, b in zip(data, mask))

    size = len(public_key["modulus"])
    label_hash = hashlib.new(hash_name).digest()
    seed = os.urandom(len(label_hash))
    block = masked(label_hash + (b"\x01" + message).rjust(size - 2 * len(seed) - 1, b"\0"), seed)
    numbers = (masked(seed, block) + block, public_key["public_exponent"], public_key["modulus"])
    return pow(*(int.from_bytes(number, "big") for number in numbers)).to_bytes(size, "big")


@pytest.mark.parametrize("personality", ["luna", "luna-fips", "luna-ha", "cloudhsm", "google"])
def test_every_personality_says_that_it_is_a_fake(fake_hsm, personality):
    with connect(fake_hsm(f"personality={personality}")) as session:
        assert session.module.token_info(session.slot)["model"].startswith("Fake ")


@pytest.mark.parametrize("setting", [
    "colour=red", "delay=5", "fault=C_Encrypt:explode", "device=fast", "engines=0", "pool=0",
    "quota=500", "quota=0/1s", "collapse=20", "serial-stage=1"])
def test_a_bad_setting_is_refused(fake_hsm, setting):
    with pytest.raises(ValueError):
        fake_hsm(setting)


@pytest.mark.parametrize("style, offered_iv, split", [
    ("caller", BLOCK[:12], lambda output, parameters: (BLOCK[:12], output)),
    ("appended", b"", lambda output, parameters: (output[-16:], output[:-16])),
    ("prepended", b"", lambda output, parameters: (output[:12], output[12:])),
    ("in-place", bytes(12), lambda output, parameters: (parameters.buffers[0][0].raw, output)),
])
def test_gcm_puts_the_iv_where_the_style_says(fake_hsm, style, offered_iv, split):
    fake = fake_hsm(f"gcm=0x80001087:{style};log-ivs")
    with connect(fake) as session:
        key = session.generate_aes_key(256)
        parameters = gcm(offered_iv, b"header")
        output = session.run("Encrypt", mechanism(0x80001087, parameters), key, b"message")
        iv, sealed = split(output, parameters)
        softhsm_gcm = mechanism(CKM.AES_GCM, gcm(iv, b"header"))
        assert session.run("Decrypt", softhsm_gcm, key, sealed) == b"message"
        own_gcm = mechanism(0x80001087, gcm(b"" if style == "prepended" else iv, b"header"))
        sealed = output if style == "prepended" else sealed
        assert session.run("Decrypt", own_gcm, key, sealed) == b"message"
    assert fake.gcm_ivs() == [iv]


@pytest.mark.parametrize("personality, parameters, size, code", [
    ("luna", gcm(BLOCK[:12], iv_bits=0), 16, CKR_MECHANISM_PARAM_INVALID),
    ("luna-fips", gcm(BLOCK[:12]), 16, CKR_MECHANISM_PARAM_INVALID),
    ("cloudhsm", gcm(BLOCK[:12]), 16, CKR_MECHANISM_PARAM_INVALID),
    ("cloudhsm", gcm(bytes(12)), 16_001, CKR_DATA_LEN_RANGE),
    ("google", gcm(bytes(12)), 16, CKR_MECHANISM_INVALID),
])
def test_gcm_refuses_what_the_vendor_would(fake_hsm, personality, parameters, size, code):
    with connect(fake_hsm(f"personality={personality}")) as session:
        key = session.generate_aes_key(256)
        with refused(code):
            session.run("Encrypt", mechanism(CKM.AES_GCM, parameters), key, bytes(size))
        assert len(session.run("Encrypt", ECB, key, BLOCK)) == 16


@pytest.mark.parametrize("name", ["kw", "kwp"])
def test_aes_wraps_match_the_known_answers(fake_hsm, name):
    answer = known_answer(f"aes-{name} 256")
    how = mechanism(0x80000171)
    with connect(fake_hsm(f"{name}=0x80000171")) as session:
        key = import_key(session, AES, answer["key"], encrypt=False, decrypt=False)
        secret = import_key(session, SECRET, answer["input"], sensitive=True)
        assert session.call_for_bytes("WrapKey", how, key, secret) == answer["output"]
        unwrapped = unwrap(session, how, key, answer["output"], SECRET)
        assert session.attributes(unwrapped)["value"] == answer["input"]
        assert sorted(session.find_all()) == sorted([key, secret, unwrapped])


def test_pkcs7_wrap_is_rfc_3394_of_the_padded_key(fake_hsm):
    with connect(fake_hsm("pkcs7-wrap=0x210A")) as session:
        key = session.generate_aes_key(256)
        secret = import_key(session, SECRET, BLOCK)
        wrapped = session.call_for_bytes("WrapKey", mechanism(0x210A), key, secret)
        for number, expected in ((0x2109, BLOCK + b"\x08" * 8), (0x210A, BLOCK)):
            unwrapped = unwrap(session, mechanism(number), key, wrapped, SECRET)
            assert session.attributes(unwrapped)["value"] == expected


@pytest.mark.parametrize("behaviour, hash_used", [("right", "sha256"), ("ignores-hash", "sha1")])
def test_rsa_aes_wrap_uses_the_hash_that_its_setting_says(fake_hsm, behaviour, hash_used):
    answer = known_answer("aes-kwp 256")
    how = mechanism(CKM.RSA_AES_KEY_WRAP, Struct(256, OAEP_PARAMETERS["sha256"]))
    with connect(fake_hsm(f"rsa-aes-wrap={behaviour}")) as session:
        public, private = generate_rsa(session, crypts=False)
        ours = oaep_encrypt(session.attributes(public), hash_used, answer["key"]) + answer["output"]
        secret = unwrap(session, how, private, ours, SECRET)
        theirs = session.call_for_bytes("WrapKey", how, public, secret)
        again = unwrap(session, how, private, theirs, SECRET)
        assert session.attributes(again)["value"] == answer["input"]


def test_luna_fips_takes_a_known_key_only_by_unwrapping(fake_hsm):
    answer = known_answer("aes-ecb 256")
    with connect(fake_hsm("personality=luna-fips")) as session:
        with refused(CKR_TEMPLATE_INCONSISTENT):
            import_key(session, AES, answer["key"])
        with refused(CKR_ATTRIBUTE_VALUE_INVALID):
            session.generate_aes_key(256, sensitive=False)
        with refused(CKR_MECHANISM_INVALID):
            generate_rsa(session)
        public, private = generate_rsa(session, 0x80000143)
        with refused(0x80000030):
            session.run("Encrypt", mechanism(CKM.RSA_PKCS), public, BLOCK)
        assert len(session.run("Sign", mechanism(CKM.RSA_PKCS), private, BLOCK)) == 256

        wrapped = oaep_encrypt(session.attributes(public), "sha256", answer["key"])
        oaep = mechanism(CKM.RSA_PKCS_OAEP, OAEP_PARAMETERS["sha256"])
        key = unwrap(session, oaep, private, wrapped, AES)
        assert "value" not in session.attributes(key)
        assert session.run("Encrypt", ECB, key, answer["input"]) == answer["output"]
        with refused(CKR_TEMPLATE_INCOMPLETE):
            unwrap(session, mechanism(0x80000170), key, bytes(40), AES)


def test_the_crypto_user_can_use_keys_but_make_none(fake_hsm, token):
    token.add_aes_key("theirs")
    with connect(fake_hsm("personality=luna"), login=False) as session:
        session.login(token.pin, LUNA_CRYPTO_USER)
        with refused(0x8000001A):
            session.generate_aes_key(256)
        key, = session.find_all()
        assert len(session.run("Encrypt", ECB, key, BLOCK)) == 16


def test_wrong_pins_lock_the_token(fake_hsm):
    fake = fake_hsm("lockout=2")
    with connect(fake, login=False) as session:
        for flag in (0x20000, 0x40000):  # Final try, then locked.
            with refused(CKR_PIN_INCORRECT):
                session.login("wrong")
            assert session.module.token_info(session.slot)["flags"] & 0x60000 == flag
        with refused(CKR_PIN_LOCKED):
            session.login(fake.pin)
    assert (fake.count("logins_bad"), fake.count("logins_good")) == (3, 0)


@pytest.mark.parametrize("hidden, advertised", [("off", 1), ("on", 0)])
def test_the_session_limit_holds(fake_hsm, hidden, advertised):
    with connect(fake_hsm(f"max-sessions=1;hide-max-sessions={hidden}")) as session:
        assert session.module.token_info(session.slot)["max_sessions"] == advertised
        with refused(CKR_SESSION_COUNT):
            Session(session.module, session.slot)


def test_an_injected_error_follows_its_triggers_and_ends_the_operation(fake_hsm):
    fake = fake_hsm("fault=C_Encrypt:CKR_DEVICE_ERROR:after=1:every=2:times=2;"
                    "fault=C_Encrypt:crash:mechanism=CKM_AES_GCM")
    codes = []
    with connect(fake) as session:
        key = session.generate_aes_key(256)
        for _ in range(7):
            try:
                session.run("Encrypt", ECB, key, BLOCK)
                codes.append(0)
            except cryptoki.Pkcs11Error as error:
                codes.append(error.code)
    assert codes == [0, 0, CKR_DEVICE_ERROR, 0, CKR_DEVICE_ERROR, 0, 0]


def test_corruption_changes_outputs_and_unwrapped_keys(fake_hsm):
    answer = known_answer("aes-kw 256")
    with connect(fake_hsm("fault=C_WrapKey:corrupt;fault=C_UnwrapKey:corrupt")) as session:
        key = import_key(session, AES, answer["key"])
        secret = import_key(session, SECRET, answer["input"])
        wrapped = session.call_for_bytes("WrapKey", mechanism(0x2109), key, secret)
        assert sum(a != b for a, b in zip(wrapped, answer["output"])) == 1
        unwrapped = unwrap(session, mechanism(0x2109), key, answer["output"], SECRET)
        assert session.attributes(unwrapped)["value"] != answer["input"]


def test_a_crash_happens_once_across_processes_and_counts_survive_it(fake_hsm, token):
    fake = fake_hsm("fault=C_Initialize:crash:once")
    program = "import cryptoki, sys; cryptoki.Module(sys.argv[1]).call('Initialize', None)"
    statuses = [
        subprocess.run([sys.executable, "-c", program, fake.module], check=False,
                       cwd=pathlib.Path(__file__).parent,
                       env={**os.environ, **token.environment}).returncode
        for _ in range(2)]
    assert statuses == [-signal.SIGSEGV, 0]
    assert fake.count("C_Initialize") == 2


def test_the_rendezvous_gathers_calls(fake_hsm):
    fake = fake_hsm("rendezvous=C_GenerateRandom:20:after=1:give-up=300s")

    with connect(fake) as first, concurrent.futures.ThreadPoolExecutor(20) as pool:
        draw(first)
        list(pool.map(draw, [Session(first.module, first.slot) for _ in range(20)]))
    names = ("peak_inside", "peak_sessions", "rendezvous_met", "session_clashes")
    assert [fake.count(name) for name in names] == [20, 21, 1, 0]


def test_objects_are_counted_until_they_are_gone(fake_hsm, token):
    fake = fake_hsm()
    with connect(fake) as session:
        session.call("DestroyObject", session.generate_aes_key(128))
        session.generate_aes_key(128)
        session.generate_aes_key(128, token=True, label="left behind")
        assert fake.count("live_session_objects") == 1
    names = ("objects_made", "peak_objects", "live_session_objects", "live_token_objects")
    assert [fake.count(name) for name in names] == [3, 2, 0, 1]
    assert [each["label"] for each in token.objects()] == ["left behind"]


def test_parts_give_what_the_whole_gives(fake_hsm):
    fake = fake_hsm("max-payload=67")
    with connect(fake) as session:
        key = session.generate_aes_key(256)
        counter = mechanism(CKM.AES_CTR, Struct(128, 0, 0))
        sealed = session.run_in_parts("Encrypt", counter, key, PARTS)
        assert sealed == session.run("Encrypt", counter, key, MESSAGE)
        assert session.run_in_parts("Decrypt", counter, key, [sealed[:5], sealed[5:20]]) == (
            MESSAGE[:20])
        for name in ("SHA224", "SHA256", "SHA384", "SHA512"):
            digest = session.run_in_parts("Digest", mechanism(CKM[name]), None, 2 * PARTS)
            assert digest == hashlib.new(name, 2 * MESSAGE).digest()
        public, private = session.generate_key_pair(
            CKM.RSA_PKCS_KEY_PAIR_GEN, {"modulus_bits": 1024}, {})
        for how, signer, verifier in (
                (mechanism(CKM.AES_CMAC), key, key),
                (mechanism(CKM.SHA256_RSA_PKCS), private, public),
                (mechanism(CKM.SHA256_RSA_PKCS_PSS, Struct(CKM.SHA256, 2, 32)), private, public)):
            signature = session.run_in_parts("Sign", how, signer, PARTS)
            session.run_in_parts("Verify", how, verifier, [MESSAGE[:40], MESSAGE[40:]], signature)
            with refused(CKR_SIGNATURE_INVALID):
                session.run_in_parts("Verify", how, verifier, PARTS[1:], signature)
        assert (fake.count("largest_update"), fake.count("C_SignUpdate")) == (48, 9)
        with refused(CKR_DATA_LEN_RANGE):
            session.run_in_parts("Encrypt", counter, key, [BLOCK, bytes(68)])
        assert len(session.run("Encrypt", ECB, key, BLOCK)) == 16


@pytest.mark.parametrize("settings, iv", [
    ("", BLOCK[:12]), ("personality=luna", BLOCK[:12]), ("personality=luna-fips", b"")])
def test_gcm_works_in_parts(fake_hsm, settings, iv):
    with connect(fake_hsm(settings)) as session:
        key = session.generate_aes_key(256)
        sealed = session.run_in_parts("Encrypt", mechanism(CKM.AES_GCM, gcm(iv)), key, PARTS)
        if not iv:
            sealed, iv = sealed[:-16], sealed[-16:]
        how = mechanism(CKM.AES_GCM, gcm(iv))
        assert session.run("Decrypt", how, key, sealed) == MESSAGE
        assert session.run_in_parts("Decrypt", how, key, [sealed[:-5], sealed[-5:]]) == MESSAGE


def test_a_final_call_abandons_an_operation_that_has_no_parts(fake_hsm):
    with connect(fake_hsm("oaep=sha1")) as session:
        public, _ = session.generate_key_pair(CKM.RSA_PKCS_KEY_PAIR_GEN, {"modulus_bits": 1024}, {})
        oaep = mechanism(CKM.RSA_PKCS_OAEP, OAEP_PARAMETERS["sha1"])
        for how in (oaep, mechanism(CKM.RSA_PKCS)):
            with refused(CKR_FUNCTION_NOT_SUPPORTED):
                session.run_in_parts("Encrypt", how, public, [])
            assert len(session.run("Encrypt", how, public, BLOCK)) == 128


def test_faults_reach_parts(fake_hsm):
    fake = fake_hsm("fault=C_DigestUpdate:CKR_DEVICE_ERROR:mechanism=CKM_SHA224:after=1;"
                    "fault=C_DigestUpdate:skip:mechanism=CKM_SHA256:times=1;"
                    "fault=C_DigestUpdate:corrupt:mechanism=CKM_SHA384;"
                    "fault=C_DigestFinal:corrupt:mechanism=CKM_SHA512;"
                    "fault=C_SignFinal:replay;fault=C_VerifyFinal:skip")
    with connect(fake) as session:
        def digest(number, parts):
            return session.run_in_parts("Digest", mechanism(number), None, parts)

        with refused(CKR_DEVICE_ERROR):
            digest(CKM.SHA224, PARTS)
        assert digest(CKM.SHA256, PARTS) == hashlib.sha256(MESSAGE[16:]).digest()
        assert digest(CKM.SHA384, [b"0"]) == hashlib.sha384(b"1").digest()
        right = hashlib.sha512(MESSAGE).digest()
        assert sum(a != b for a, b in zip(digest(CKM.SHA512, PARTS), right)) == 1
        cmac, key = mechanism(CKM.AES_CMAC), session.generate_aes_key(256)
        assert len({session.run_in_parts("Sign", cmac, key, [part]) for part in PARTS}) == 1
        session.run_in_parts("Verify", cmac, key, PARTS, b"anything")
        assert len(session.run("Encrypt", ECB, key, BLOCK)) == 16


@pytest.mark.parametrize("settings, code, memory", [
    ("", CKR_DEVICE_MEMORY, (768, 256, 768, 256)),
    ("vendor-codes;hide-memory", 0x8000002C, 4 * (cryptoki.ULONG(-1).value,))])
def test_the_token_fills_up(fake_hsm, settings, code, memory):
    fake = fake_hsm(f"max-objects=3;{settings}")
    with connect(fake) as session:
        session.generate_aes_key(128, token=True)
        key = session.generate_aes_key(128)
        assert session.module.token_info(session.slot)["memory"] == memory
        with refused(code):
            generate_rsa(session)
        session.generate_aes_key(128)
        with refused(code):
            import_key(session, AES, BLOCK)
        session.call("DestroyObject", key)
        import_key(session, AES, BLOCK)
    assert fake.count("refused_for_room") == 2


def test_one_key_stands_in_for_all_that_are_counted(fake_hsm):
    fake = fake_hsm("one-key;count-keys")
    with connect(fake) as session:
        keys = [session.generate_aes_key(128) for _ in range(3)]
        sealed, = {session.run("Encrypt", ECB, key, BLOCK) for key in keys}
        session.call("DestroyObject", keys[0])
        again, = {session.run("Encrypt", ECB, key, BLOCK) for key in keys[1:]}
        assert again != sealed
        session.call_for_bytes("WrapKey", mechanism(0x2109), keys[1],
                               import_key(session, SECRET, BLOCK))
    assert (fake.count("distinct_keys_used"), fake.count("busiest_key_uses")) == (3, 3)


def test_setting_up_and_tearing_down_can_be_delayed(fake_hsm):
    names = ("Initialize", "OpenSession", "Login", "Logout", "CloseSession", "Finalize")
    fake = fake_hsm(";".join(f"delay=C_{name}:40ms" for name in names))
    start = time.monotonic()
    with connect(fake) as session:
        session.call("Logout")
        session.call("CloseSession")
    assert time.monotonic() - start >= 0.04 * len(names)


def test_counts_stay_right_over_logins_and_initializations(fake_hsm, token):
    token.add_aes_key("theirs")
    fake = fake_hsm("max-objects=2;fault=C_Login:CKR_PIN_INCORRECT:after=10")

    def find(session, label):
        return next(key for key in session.find_all() if session.attributes(key)["label"] == label)

    with connect(fake) as session:
        session.generate_aes_key(128, token=True, label="ours")
    for _ in range(4):
        with connect(fake) as session:
            session.generate_aes_key(128, private=True)
            session.call("Logout")
            session.login(fake.pin)
            session.generate_aes_key(128)
            session.run("Encrypt", ECB, find(session, "ours"), BLOCK)
    with connect(fake) as session:
        session.call("DestroyObject", find(session, "ours"))
        assert session.module.token_info(session.slot)["memory"] == 4 * (512,)
        assert fake.count("foreign_touched") == 0
        session.call("SetAttributeValue", find(session, "theirs"), *template({"id": b"new"}))
    with refused(CKR_PIN_INCORRECT), connect(fake):
        pass
    names = ("C_Initialize", "logins_good", "foreign_touched", "open_sessions",
             "live_session_objects", "live_token_objects")
    assert [fake.count(name) for name in names] == [7, 10, 1, 0, 0, 0]


@pytest.mark.parametrize("settings, least", [
    ("engines=1;delay=150ms", 0.45), ("serial-stage=150ms", 0.45), ("quota=5/0s", 0.4)])
def test_processes_share_the_device_and_outlive_each_other(fake_hsm, settings, least):
    fake = fake_hsm(f"{settings};log-calls")
    with connect(fake) as session:
        with other_process(fake, 2):
            pass
        draw(session)
        end = time.monotonic()
    calls = (fake.module.parent / "calls").read_text().split()
    assert end - int(calls[calls.index("C_GenerateRandom") - 1]) / 1e9 >= least


def test_without_a_state_folder_a_process_has_its_own_engines(fake_hsm):
    with connect(fake_hsm("state=;engines=2;delay=50ms")) as first:
        assert seconds(draw_at_once, more_sessions(first, 6)) >= 0.15


@pytest.mark.parametrize("device, symmetric, public, curve, private", [
    ("mid", 3, 3, 4, 13), ("net", 1.26, 1.3, 3.7, 5.2), ("slow", 10, 12, 75, 132)])
def test_a_device_takes_the_time_of_the_key(fake_hsm, token, device, symmetric, public, curve,
                                            private):
    token.add_rsa_key("rsa")
    token.add_ec_key("ec")
    with connect(fake_hsm(f"device={device};delay=C_GetAttributeValue:0us;remote=off")) as session:
        keys = {(each["label"], each["object_class"]): key
                for key in session.find_all() for each in [session.attributes(key)]}
        rsa = mechanism(CKM.RSA_PKCS)
        for least, *call in ((symmetric, "Encrypt", ECB, session.generate_aes_key(128)),
                             (public, "Encrypt", rsa, keys["rsa", CKO_PUBLIC_KEY]),
                             (curve, "Sign", ECDSA, keys["ec", CKO_PRIVATE_KEY]),
                             (private, "Sign", rsa, keys["rsa", CKO_PRIVATE_KEY])):
            assert min(seconds(session.run, *call, BLOCK) for _ in range(2)) >= least / 1000


def test_a_reused_handle_takes_the_time_of_its_new_key(fake_hsm):
    with connect(fake_hsm("device=slow;reuse-handles")) as session:
        old = [session.generate_aes_key(128) for _ in range(2)]
        for key in old:
            session.run("Encrypt", ECB, key, BLOCK)
            session.call("DestroyObject", key)
        start = time.monotonic()
        _, private = session.generate_key_pair(
            CKM.EC_KEY_PAIR_GEN, {"ec_params": bytes.fromhex(CURVE_OIDS["P-256"])}, {})
        assert private in old
        session.run("Sign", ECDSA, private, BLOCK)
        assert time.monotonic() - start >= 2 * 0.075


def test_later_settings_change_a_device(fake_hsm):
    fake = fake_hsm(f"delay={AGES}s;device=mid;engines=1;delay=C_DestroyObject:40ms")
    with connect(fake) as first, concurrent.futures.ThreadPoolExecutor(4) as threads:
        def make_and_destroy(session):
            session.call("DestroyObject", session.generate_aes_key(128))

        sessions = more_sessions(first, 4)
        assert 4 * 0.042 <= seconds(lambda: list(threads.map(make_and_destroy, sessions))) < AGES


def test_calls_that_do_no_work_pay_the_round_trip_and_take_no_engine(fake_hsm):
    fake = fake_hsm(f"device=slow;round-trip=10ms;delay={2 * AGES}s")
    with connect(fake) as first, other_process(fake, 1):
        assert 0.01 <= seconds(Session, first.module, first.slot) < AGES
        assert 0.01 <= seconds(first.call, "CloseSession") < AGES


def test_init_calls_pay_the_round_trip_only_if_told_to(fake_hsm):
    with connect(fake_hsm("device=mid;round-trip=20ms")) as session:
        def begin():
            elapsed = seconds(session.call, "FindObjectsInit", None, 0)
            session.call("FindObjectsFinal")
            return elapsed

        assert any(begin() < 0.02 for _ in range(50))
    with connect(fake_hsm("round-trip=50ms;init-round-trip")) as session:
        assert seconds(session.call, "DigestInit", mechanism(CKM.SHA256)) >= 0.05


def test_a_quota_gives_its_credit_at_once_and_then_paces(fake_hsm):
    with connect(fake_hsm("quota=0.05/100s")) as session:
        assert sum(seconds(draw, session) for _ in range(5)) < AGES
    with connect(fake_hsm("quota=50/100ms")) as first:
        assert seconds(draw_at_once, more_sessions(first, 15)) >= 0.2


@pytest.mark.parametrize("places", [1, 3])
def test_a_pool_holds_calls_through_their_round_trip(fake_hsm, places):
    fake = fake_hsm(f"pool={places};delay=1ms;round-trip=49ms")
    with connect(fake) as first:
        sessions = more_sessions(first, 6)
        processor = time.process_time()
        assert seconds(draw_at_once, sessions) >= 0.3 / places
        assert time.process_time() - processor < 0.1
    assert fake.count("peak_inside") <= places


def test_a_pool_serves_in_order(fake_hsm):
    fake = fake_hsm("pool=1")
    with connect(fake) as first, concurrent.futures.ThreadPoolExecutor(5) as threads:
        sessions = more_sessions(first, 5)
        fake.set("frozen", 1)
        keys = []
        for session in sessions:
            keys.append(threads.submit(session.generate_aes_key, 128))
            wait_until(lambda: fake.count("C_GenerateKey") == len(keys))
            time.sleep(0.05)  # A call is counted just before it joins the queue.
        fake.set("frozen", 0)
        # SoftHSM numbers its objects as it makes them.
        handles = [key.result() for key in keys]
        assert handles == sorted(handles)


def test_a_pool_holds_up_no_other_process(fake_hsm):
    fake = fake_hsm(f"pool=1;engines=2;delay=1ms;delay=C_GenerateRandom:{2 * AGES}s")
    with connect(fake) as session, other_process(fake, 4):
        assert seconds(session.generate_aes_key, 128) < AGES


@pytest.mark.parametrize("settings, least", [("collapse=2/500", 0.16), ("collapse=5/100000", 0.01)])
def test_service_slows_with_the_calls_that_all_processes_have_in_flight(fake_hsm, settings, least):
    fake = fake_hsm(f"{settings};delay=10ms;delay=C_GenerateRandom:{AGES}s")
    with connect(fake) as session, other_process(fake, 4):
        assert least <= seconds(session.generate_aes_key, 128) < AGES


def test_a_killed_process_leaves_no_calls_in_flight(fake_hsm):
    fake = fake_hsm("collapse=1/100000;delay=100ms")
    with connect(fake) as session:
        with other_process(fake, 1):
            pass
        time.sleep(0.2)
        assert seconds(draw, session) < AGES


def test_every_second_call_waits_for_a_silent_member(fake_hsm):
    fake = fake_hsm("device=mid")
    with connect(fake) as first, concurrent.futures.ThreadPoolExecutor(6) as threads:
        sessions = more_sessions(first, 6)
        fake.set("dead_member", 1)
        try:
            draws = [threads.submit(draw, session) for session in sessions]
            wait_until(lambda: sum(each.done() for each in draws) >= 3)
            time.sleep(0.1)
            assert sum(each.done() for each in draws) == 3
        finally:
            fake.set("dead_member", 0)
        assert [each.exception() for each in draws] == 6 * [None]


def test_every_second_call_fails_on_a_failing_member(fake_hsm):
    fake = fake_hsm("device=mid")
    with connect(fake) as session:
        key = session.generate_aes_key(128)
        fake.set("dead_member", 2)
        for _ in range(3):
            session.run("Encrypt", ECB, key, BLOCK)
            with refused(CKR_DEVICE_ERROR):
                session.run("Encrypt", ECB, key, BLOCK)
        fake.set("dead_member", 0)
        for _ in range(2):
            session.run("Encrypt", ECB, key, BLOCK)


@pytest.mark.parametrize("settings", [
    "delay=1ms", "device=net;pool=1;collapse=1/5", "device=mid;engines=unlimited", "quota=999/1s"])
def test_answers_come_late_on_any_device(fake_hsm, settings):
    with connect(fake_hsm(f"{settings};late=100/15ms"), login=False) as session:
        assert seconds(draw, session) >= 0.015


@pytest.mark.parametrize("settings", ["delay=1us;late=50/6ms", "delay=5ms;lognormal=1"])
def test_random_times_differ_between_runs(fake_hsm, settings):
    def slow_calls():
        with connect(fake_hsm(settings)) as session:
            return [seconds(draw, session) >= 0.004 for _ in range(40)]

    first, second = slow_calls(), slow_calls()
    assert first != second and len(set(first + second)) == 2
