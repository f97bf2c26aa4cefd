"""What the hub asks of a Cassandra before it trusts it with rows."""

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from fogward.domain.errors import FogwardError
from fogward.hub.cluster import choose
from fogward.security.certificates import server_files
from fogward.store.cassandra import setting


def tls_options(files):
    key = serialization.load_pem_private_key(files.key.read_bytes(), None)
    certificate = x509.load_pem_x509_certificate(files.certificate.read_bytes())
    locked, store = serialization.BestAvailableEncryption(b"secret"), files.key.with_suffix(".p12")
    store.write_bytes(
        pkcs12.serialize_key_and_certificates(b"node", key, certificate, None, locked)
    )
    return {
        "enabled": True,
        "keystore": str(store),
        "keystore_password": "secret",
        "store_type": "PKCS12",
    }


def test_tls_and_a_password_lead_to_a_node_that_is_refused_if_it_confirms_early(
    cassandra, tmp_path
):
    files, other = (server_files(tmp_path / name, ["127.0.0.1"]) for name in ("ours", "other"))

    def refusal(password, authority):
        with pytest.raises(FogwardError) as raised:
            choose(tmp_path, setting.parse(cassandra.address, "cassandra", password, authority))
        return str(raised.value)

    cassandra.kill()
    cassandra.settings = {
        "authenticator": "PasswordAuthenticator",
        "client_encryption_options": tls_options(files),
        "commitlog_sync": "periodic",
        "commitlog_sync_period": "10s",
    }
    try:
        cassandra.start()
        assert "commitlog_sync is periodic" in refusal("cassandra", files.ca)
        assert "password are incorrect" in (wrong := refusal("mistyped", files.ca))
        assert "mistyped" not in wrong
        assert "certificate verify failed" in refusal("cassandra", other.ca)
        assert "no PEM certificate" in refusal("cassandra", files.key)
        assert setting.load(tmp_path) is None
    finally:
        cassandra.kill()
        cassandra.settings = {}
        cassandra.start()
