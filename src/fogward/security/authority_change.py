"""Replacing the server's key, and the certificate authority in two steps with an overlap."""

from pathlib import Path

from filelock import FileLock

from fogward.domain.errors import ConflictError

_NEXT_CERTIFICATE, _NEXT_KEY = "next-ca.crt", "next-ca.key"


def authorities(folder: Path) -> str:
    """Return what a client should trust, in PEM: the authority, and the next if there is one."""
    files = (folder / "ca.crt", folder / _NEXT_CERTIFICATE)
    return "".join(file.read_text("ascii") for file in files if file.exists())


def drop_server_key(folder: Path) -> None:
    """The next call of `server_files` makes another, with its certificate."""
    with _locked(folder):
        (folder / "server.key").unlink(missing_ok=True)


def begin(folder: Path) -> str:
    """Return the next authority's certificate, making it if need be."""
    from fogward.security.certificates import authority_at

    with _locked(folder):
        if not (folder / _NEXT_KEY).exists():  # A power cut in `finish` left it.
            (folder / _NEXT_CERTIFICATE).unlink(missing_ok=True)
        authority_at(folder / _NEXT_CERTIFICATE, folder / _NEXT_KEY)
        return (folder / _NEXT_CERTIFICATE).read_text("ascii")


def require_begun(folder: Path) -> None:
    if not (folder / _NEXT_KEY).exists():
        raise ConflictError("there is no next authority; begin with `fogward rotate authority`")


def finish(folder: Path) -> None:
    """The key's move decides it: a certificate that does not fit its key is made again from it."""
    with _locked(folder):
        require_begun(folder)
        (folder / _NEXT_KEY).replace(folder / "ca.key")
        (folder / _NEXT_CERTIFICATE).replace(folder / "ca.crt")
        (folder / "server.key").unlink(missing_ok=True)


def _locked(folder: Path) -> FileLock:
    if not (folder / "ca.crt").exists():
        raise ConflictError(
            "there are no certificates yet; the first start off loopback makes them"
        )
    return FileLock(folder / ".lock", mode=0o600)
