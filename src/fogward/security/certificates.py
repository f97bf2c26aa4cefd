"""The site's own certificate authority, and the certificate that its gateway serves."""

import ipaddress
import os
import socket
import ssl
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ifaddr
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from filelock import FileLock

from fogward.domain.errors import InvalidError

LIFETIME = timedelta(days=820)
"""Apple's systems refuse a server certificate that is valid for more than 825 days."""

BACKDATE = timedelta(days=30)
"""For clients whose clocks are behind ours."""

RENEW_WITHIN = timedelta(days=180)

CLOCK_FLOOR = datetime(2026, 1, 1, tzinfo=UTC)
"""A clock that reads earlier than this is certainly wrong."""

# Devices are given the authority once, so its dates must not depend on our clock on that day.
_AUTHORITY_DATES = (datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC))

_Key = ec.EllipticCurvePrivateKey


@dataclass(frozen=True)
class ServerFiles:
    """Three PEM files. `ca` is the one to give to devices and browsers."""

    ca: Path
    certificate: Path
    key: Path

    def context(self) -> ssl.SSLContext:
        return server_context(self.certificate, self.key)


def server_context(certificate: Path, key: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION
    # Given no password, OpenSSL would wait at the terminal for a locked key's.
    context.load_cert_chain(certificate, key, password="")
    return context


def server_files(folder: Path, names: Iterable[str], now: datetime | None = None) -> ServerFiles:
    """Return a certificate for `names` and this machine, issuing one only if it is needed.

    The authority is made on first use, and only `authority_change` replaces it. Call this again
    from time to time to follow a new address, a corrected clock or a coming expiry.
    """
    wanted = _alternative_names(names)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = ServerFiles(folder / "ca.crt", folder / "server.crt", folder / "server.key")
    with FileLock(folder / ".lock", mode=0o600):
        authority, authority_key = authority_at(files.ca, folder / "ca.key")
        key = _read_key(files.key) or _new_key(files.key)
        present = _read_certificate(files.certificate)
        now = now or datetime.now(UTC)
        if now < CLOCK_FLOOR:  # The last issue is then the best guess at the date.
            now = present.not_valid_before_utc + BACKDATE if present else CLOCK_FLOOR
        if not (present and _issued_for(present, key, authority) and _serves(present, wanted, now)):
            _write_certificate(files.certificate, _issue(key, wanted, now, authority_key))
        for each in (files.ca, files.certificate):  # An earlier release let anyone read them.
            with suppress(OSError):
                each.chmod(0o600)
    return files


def served_certificate(folder: Path) -> x509.Certificate | None:
    """Return the gateway's certificate, if it fits its key and the authority. Nothing is made."""
    _authority_key(folder / "ca.crt", folder / "ca.key")
    authority, key = _read_certificate(folder / "ca.crt"), _read_key(folder / "server.key")
    present = _read_certificate(folder / "server.crt")
    return (
        present if present and key and authority and _issued_for(present, key, authority) else None
    )


def authority_pem(folder: Path) -> str:
    """Return the authority's certificate in PEM, making it if need be."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(folder / ".lock", mode=0o600):
        authority_at(folder / "ca.crt", folder / "ca.key")
    return (folder / "ca.crt").read_text("ascii")


def _alternative_names(names: Iterable[str]) -> set[x509.GeneralName]:
    found = {_alternative_name(name) for name in names if name}
    for name in _own_names():
        with suppress(InvalidError):  # An odd host name must not keep the gateway from starting.
            found.add(_alternative_name(name))
    return found - {_alternative_name("0.0.0.0"), _alternative_name("::")}


def _own_names() -> list[str]:
    host = socket.gethostname()
    addresses = [
        address.ip if isinstance(address.ip, str) else address.ip[0]
        for adapter in ifaddr.get_adapters()
        for address in adapter.ips
    ]
    return ["localhost", "127.0.0.1", "::1", host, f"{host.split('.')[0]}.local", *addresses]


def _alternative_name(name: str) -> x509.GeneralName:
    with suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(name.strip("[]").split("%")[0]))
    with suppress(UnicodeError):
        if host := name.rstrip(".").lower().encode("idna").decode():
            return x509.DNSName(host)
    raise InvalidError(f"{name!r} is neither a host name nor an address")


def authority_at(path: Path, key_path: Path) -> tuple[x509.Certificate, _Key]:
    """Return the authority in these files, making it if need be. Hold the folder's lock."""
    key = _authority_key(path, key_path) or _new_key(key_path)
    certificate = _read_certificate(path)
    if certificate is None or certificate.public_key() != key.public_key():
        certificate = (
            _draft(key, _authority_name(key), key, *_AUTHORITY_DATES)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_key_usage(signs_certificates=True), critical=True)
            .sign(key, hashes.SHA256())
        )
        _write_certificate(path, certificate)
    return certificate, key


def _authority_key(path: Path, key_path: Path) -> _Key | None:
    key = _read_key(key_path)
    if key is None and path.exists():  # Starting afresh would cut off every device that trusts it.
        raise InvalidError(
            f"{key_path} is missing or damaged. Restore it from a backup, or delete {path} "
            "to make a new authority, which every device and browser must then be given."
        )
    return key


def _authority_name(key: _Key) -> x509.Name:
    """Name it after its key, so that a browser can hold the authorities of several sites."""
    digest = x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest
    return _common_name(f"fogward authority {digest[:4].hex()}")


def _common_name(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _issue(key: _Key, names: set[x509.GeneralName], now: datetime, by: _Key) -> x509.Certificate:
    start = now - BACKDATE
    return (
        _draft(key, _common_name("fogward gateway"), by, start, start + LIFETIME)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(_key_usage(signs_certificates=False), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName(sorted(names, key=repr)), critical=False)
        .sign(by, hashes.SHA256())
    )


def _draft(
    key: _Key, subject: x509.Name, by: _Key, start: datetime, end: datetime
) -> x509.CertificateBuilder:
    own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(by.public_key())
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(_authority_name(by))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(end)
        .add_extension(own_id, critical=False)
        .add_extension(issuer_id, critical=False)
    )


def _key_usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _issued_for(certificate: x509.Certificate, key: _Key, authority: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(authority)
    except (ValueError, InvalidSignature):
        return False
    return certificate.public_key() == key.public_key()


def _serves(certificate: x509.Certificate, names: set[x509.GeneralName], now: datetime) -> bool:
    named = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    renewal = certificate.not_valid_after_utc - RENEW_WITHIN
    return set(named) == names and certificate.not_valid_before_utc <= now < renewal


def _read_certificate(path: Path) -> x509.Certificate | None:
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _read_key(path: Path) -> _Key | None:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (FileNotFoundError, ValueError):
        return None
    return key if isinstance(key, _Key) else None


def _new_key(path: Path) -> _Key:
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    _write(path, pem)
    return key


def _write_certificate(path: Path, certificate: x509.Certificate) -> None:
    _write(path, certificate.public_bytes(serialization.Encoding.PEM))


def _write(path: Path, content: bytes) -> None:
    """Write so that a power cut leaves the old file or the new one, and a key is never exposed."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
