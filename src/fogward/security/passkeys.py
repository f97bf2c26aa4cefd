"""The two WebAuthn ceremonies. The library is slow to load, so call these on a thread."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from secrets import token_bytes
from typing import Any
from urllib.parse import urlsplit

from fogward.domain.errors import CredentialError, InvalidError
from fogward.domain.records import User, new_id
from fogward.domain.sign_in import Passkey

Json = dict[str, Any]

_TIMEOUT_MS = 120_000


@dataclass(frozen=True)
class Challenge:
    origin: str
    """That of the page which asked, as in `https://ward.example.org`."""
    value: bytes = field(default_factory=lambda: token_bytes(32))

    @property
    def host(self) -> str:
        return urlsplit(self.origin).hostname or ""


def creation_options(challenge: Challenge, user: User, held: Iterable[Passkey]) -> Json:
    import webauthn
    from webauthn.helpers import options_to_json_dict, structs

    options = webauthn.generate_registration_options(
        rp_id=challenge.host,
        rp_name="fogward",
        user_id=user.id.encode(),
        user_name=user.name,
        challenge=challenge.value,
        timeout=_TIMEOUT_MS,
        # A plain security key can still follow a password.
        authenticator_selection=structs.AuthenticatorSelectionCriteria(
            resident_key=structs.ResidentKeyRequirement.PREFERRED
        ),
        exclude_credentials=_described(held),
    )
    return options_to_json_dict(options)


def created(challenge: Challenge, answer: Json, name: str, now: datetime) -> Passkey:
    import webauthn

    try:
        made = webauthn.verify_registration_response(
            credential=answer,
            expected_challenge=challenge.value,
            expected_rp_id=challenge.host,
            expected_origin=challenge.origin,
        )
    except Exception as error:  # Besides its own errors, it lets through its parsers'.
        raise InvalidError(f"the passkey could not be checked ({error!s:.200})") from None
    return Passkey(
        id=new_id(),
        name=name,
        host=challenge.host,
        credential_id=made.credential_id,
        public_key=made.credential_public_key,
        count=made.sign_count,
        added=now,
    )


def request_options(challenge: Challenge, allowed: Iterable[Passkey], *, alone: bool) -> Json:
    """A passkey that comes `alone` must itself ask for a fingerprint, a face or a PIN."""
    import webauthn
    from webauthn.helpers import options_to_json_dict
    from webauthn.helpers.structs import UserVerificationRequirement as Verification

    options = webauthn.generate_authentication_options(
        rp_id=challenge.host,
        challenge=challenge.value,
        timeout=_TIMEOUT_MS,
        allow_credentials=_described(allowed),
        user_verification=Verification.REQUIRED if alone else Verification.DISCOURAGED,
    )
    return options_to_json_dict(options)


def credential_id(answer: Json) -> bytes:
    from webauthn.helpers import parse_authentication_credential_json

    try:
        return parse_authentication_credential_json(answer).raw_id
    except Exception as error:
        raise InvalidError(f"that is not a passkey's answer ({error!s:.200})") from None


def signed(challenge: Challenge, answer: Json, passkey: Passkey, *, alone: bool) -> int:
    """Check an answer to a challenge, and return the passkey's new count."""
    import webauthn

    try:
        return webauthn.verify_authentication_response(
            credential=answer,
            expected_challenge=challenge.value,
            expected_rp_id=passkey.host,
            expected_origin=challenge.origin,
            credential_public_key=passkey.public_key,
            credential_current_sign_count=passkey.count,
            require_user_verification=alone,
        ).new_sign_count
    except Exception as error:
        raise CredentialError(f"the passkey was refused ({error!s:.200})") from None


def _described(passkeys: Iterable[Passkey]) -> list[Any]:
    from webauthn.helpers.structs import PublicKeyCredentialDescriptor

    return [PublicKeyCredentialDescriptor(id=each.credential_id) for each in passkeys]
