"""Signatures: deterministic ECDSA (RFC 6979) on P-256, with SHA-256.

Keys are PEM text, so that a record can hold one. A signature names its purpose, so one that was
made for a model cannot be passed off as one on a log.
"""

import hashlib
from functools import lru_cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
    load_pem_public_key,
)

from fogward.domain.errors import InvalidError


def new_key() -> str:
    """Return a private key. Keep it in a record that is `local`, or in a file of mode 0600."""
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def public_key(private: str) -> str:
    public = _private(private).public_key()
    return public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def fingerprint(public: str) -> str:
    """Return the start of a key's SHA-256, in groups that can be read over the telephone."""
    encoded = _public(public).public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(encoded).digest()[:12].hex(" ", 2)


def sign(private: str, purpose: str, message: bytes) -> bytes:
    """The same message always has the same signature, so a poor source of randomness is safe."""
    algorithm = ec.ECDSA(hashes.SHA256(), deterministic_signing=True)
    return _private(private).sign(_bound(purpose, message), algorithm)


def verifies(public: str, purpose: str, message: bytes, signature: bytes) -> bool:
    try:
        _public(public).verify(signature, _bound(purpose, message), ec.ECDSA(hashes.SHA256()))
    except InvalidSignature:
        return False
    return True


def _bound(purpose: str, message: bytes) -> bytes:
    return b"fogward " + purpose.encode() + b"\0" + message


@lru_cache(maxsize=16)
def _private(pem: str) -> ec.EllipticCurvePrivateKey:
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1):
        return key
    raise InvalidError("the signing key is not a P-256 private key in PEM")


@lru_cache(maxsize=256)
def _public(pem: str) -> ec.EllipticCurvePublicKey:
    try:
        key = load_pem_public_key(pem.encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
        return key
    raise InvalidError("the key is not a P-256 public key in PEM")
