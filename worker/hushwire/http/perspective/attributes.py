"""Perspective's names for labels, and the checks that both of its methods make."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from hushwire.http.perspective.messages import CommentRequest
from hushwire.http.refusals import RefusalError

_ATTRIBUTES = {
    "toxic": "TOXICITY",
    "severe_toxic": "SEVERE_TOXICITY",
    "obscene": "PROFANITY",
    "identity_hate": "IDENTITY_ATTACK",
}


@lru_cache(8)
def _labels_by_attribute(labels: tuple[str, ...]) -> dict[str, str]:
    return {_ATTRIBUTES.get(label, label.upper()): label for label in labels}


def resolve(
    request: CommentRequest,
    attributes: Iterable[str],
    labels: Sequence[str],
    languages: Sequence[str],
    drop_unsupported: bool = False,
) -> dict[str, str]:
    """The label of each attribute. One that the model cannot score is refused, or else dropped."""
    if not request.comment.text:
        raise RefusalError(400, "Comment must be non-empty.", "COMMENT_EMPTY")
    if not attributes:
        raise RefusalError(400, "Name at least one attribute.", "NO_REQUESTED_ATTRIBUTES")
    known = _labels_by_attribute(tuple(labels))
    read = {_primary(code) for code in languages}
    foreign = request.languages and read.isdisjoint(map(_primary, request.languages))
    if not drop_unsupported:
        for attribute in attributes:
            if attribute not in known:
                message = f"Unknown requested attribute: {attribute}. This model has: "
                raise RefusalError(400, f"{message}{', '.join(known)}.", "UNKNOWN_ATTRIBUTE")
            if foreign:
                raise _unsupported_language(attribute, request.languages)
    return {name: known[name] for name in attributes if name in known and not foreign}


def _primary(code: str) -> str:
    return code.replace("_", "-").partition("-")[0].lower()


def _unsupported_language(attribute: str, languages: list[str]) -> RefusalError:
    # Clients match this sentence, and read the attribute from the details to retry without it.
    return RefusalError(
        400,
        f"Attribute {attribute} does not support request languages: {','.join(languages)}",
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        languageNotSupportedByAttributeError={
            "requestedLanguages": languages,
            "attribute": attribute,
        },
    )
