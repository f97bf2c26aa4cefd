"""What a model from a hub must pass: when it arrives, and again each time that it is loaded."""

import msgspec

from fogward.analysis.kinds import kind_named
from fogward.domain.errors import InvalidError
from fogward.domain.models import PURPOSE, Candidate, Edition, ModelFiles, Signed
from fogward.models import packages
from fogward.models.packages import Files, Package
from fogward.security import signing
from fogward.store.queries import Queries


def opened(signed: Signed, key: str) -> Edition:
    """Return an edition, if this key signed it. Nothing in it is read before that is known."""
    if not signing.verifies(key, PURPOSE, signed.edition, signed.signature):
        raise InvalidError("it does not carry the hub's signature")
    try:
        edition = msgspec.json.decode(signed.edition, type=Edition)
    except msgspec.DecodeError as error:
        raise InvalidError(f"this release cannot read it: {error}") from None
    if edition.model and (edition.model.kind != edition.kind or not edition.model.stands):
        raise InvalidError(f"it is not a {edition.kind} model that has passed the hub's gate")
    return edition


def check_layout(model: Candidate) -> None:
    if model.layout != (own := kind_named(model.kind).layout):
        raise InvalidError(
            f"it was made for the inputs of {model.layout}, and this release has those of {own}; "
            "run the same release here and at the hub"
        )


def unpacked(model: Candidate, files: Files) -> Package:
    """Return a package, if it is the very one that is described, and takes our inputs."""
    check_layout(model)
    if files.digest != model.digest:
        raise InvalidError("its files are not those that were signed")
    package = packages.unpack(files, model.kind, str(model.version))
    if package.version != model.version:
        raise InvalidError(f"its files are those of {package.version!r:.80}")
    return package


def proven(signed: Signed, key: str, model: Candidate, files: Files) -> Package:
    """Make every check. The smoke run can take seconds, so call this on a thread."""
    if opened(signed, key).model != model:
        raise InvalidError("it is not the model that was signed")
    package = unpacked(model, files)
    kind_named(model.kind).smoke_run(package)
    return package


def to_keep(files: Files) -> ModelFiles:
    return ModelFiles(id=f"model-{files.digest}", **msgspec.structs.asdict(files))


def kept_files(queries: Queries, model: Candidate) -> Files:
    try:
        kept = queries.record(ModelFiles, f"model-{model.digest}")
    except msgspec.DecodeError:
        kept = None
    if kept is None:
        raise InvalidError("its files are missing from the store")
    return Files(kept.manifest, kept.numbers, kept.card)
