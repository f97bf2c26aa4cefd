import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fogward.domain.errors import InvalidError
from fogward.security import signing

KEY = signing.new_key()
PUBLIC = signing.public_key(KEY)


def test_a_signature_is_deterministic_and_holds_for_one_key_purpose_and_message():
    signature = signing.sign(KEY, "model", b"numbers")
    assert signature == signing.sign(KEY, "model", b"numbers")
    assert signing.verifies(PUBLIC, "model", b"numbers", signature)
    assert not signing.verifies(PUBLIC, "model", b"numberz", signature)
    assert not signing.verifies(PUBLIC, "audit", b"numbers", signature)
    assert not signing.verifies(PUBLIC, "model", b"numbers", b"")
    other = signing.public_key(signing.new_key())
    assert not signing.verifies(other, "model", b"numbers", signature)
    assert signing.fingerprint(other) != signing.fingerprint(PUBLIC)


def test_a_key_of_another_kind_is_refused_by_name():
    other_curve = (
        ec.generate_private_key(ec.SECP384R1())
        .public_key()
        .public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    for key in ("", "not a key", KEY, other_curve.decode()):
        with pytest.raises(InvalidError, match="P-256 public key"):
            signing.verifies(key, "model", b"", b"")
    with pytest.raises(InvalidError, match="P-256 private key"):
        signing.sign(PUBLIC, "model", b"")
