"""Real modules other than SoftHSM in process."""

from quick_runs import cases, measured, reasons

MATRIX = cases("aes-gcm,rsa-oaep,rsa-pkcs1,rsa-aes-wrap", concurrency=4)


def test_nss_runs_the_matrix_without_a_login(p11bench, nss):
    outcome = p11bench(nss.uri(), *MATRIX)
    rows = measured(outcome)
    assert [row["verified"] for row in rows.values()] == ["openssl"] * 8
    # Its 0x210A is not RFC 5649.
    assert rows["rsa-aes-wrap/wrap"]["variant"] == {
        "aes_wrap": "0x210B", "oaep_hash": "sha256", "wrap": "composed"}


def test_nss_database_keeps_no_key(p11bench, nss_with_database):
    source = nss_with_database.uri()
    assert len(measured(p11bench(source, *cases("aes-gcm,rsa-oaep"), "--key_storage=token"))) == 4
    assert "removed 0 " in p11bench("clean", source).stdout


def test_p11_kit_server_runs_what_it_can_pass_on(p11bench, remote_token, token):
    outcome = p11bench(remote_token.uri(), *MATRIX, "--key_storage=token")
    rows = measured(outcome)
    skipped = reasons(outcome, "skipped")
    # Which of the AES mechanisms get through depends on p11-kit's version.
    assert {"rsa-oaep/encrypt", "rsa-oaep/decrypt", "rsa-pkcs1/decrypt"} <= set(rows)
    assert len(rows) + len(skipped) == 8
    assert all("CKR_" in reason for reason in skipped.values())
    assert token.objects() == []
