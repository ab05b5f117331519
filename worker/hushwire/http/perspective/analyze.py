"""comments:analyze. It stores nothing."""

import asyncio
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from hushwire.http.batching import PIECE_COST, Batcher
from hushwire.http.perspective.attributes import resolve
from hushwire.http.perspective.messages import AnalyzeCommentRequest, TextEntry
from hushwire.http.perspective.sentences import in_utf16, sentence_edges
from hushwire.scoring.moderator import Moderator
from hushwire.text.markup import visible


async def analyze(
    request: AnalyzeCommentRequest, moderator: Moderator, batcher: Batcher, languages: Sequence[str]
) -> dict[str, Any]:
    asked = request.requested_attributes
    labels = resolve(
        request, asked, moderator.labels, languages, request.drop_unsupported_attributes
    )
    if len(request.comment.text) > PIECE_COST:
        text, edges = await asyncio.to_thread(_cut, request.comment, request.span_annotations)
    else:
        text, edges = _cut(request.comment, request.span_annotations)

    # Clients compare these scores with thresholds of their own, so the policy's must not move them.
    moderator = moderator.with_bundle_bands()
    community = request.community_id or None
    parts = [whole] = await batcher.judge(moderator, [text], community)
    if len(edges) > 2:
        sentences = [text[start:end] for start, end in pairwise(edges)]
        parts = await batcher.judge(moderator, sentences, community, counted=False)
    spans = list(zip(pairwise(in_utf16(request.comment.text, edges)), parts, strict=True))

    scores = {}
    for attribute, label in labels.items():
        if whole["scores"][label] >= (least := asked[attribute].score_threshold):
            scores[attribute] = {
                "spanScores": [
                    {"begin": begin, "end": end, "score": _probability(part["scores"][label])}
                    for (begin, end), part in spans
                    if part["scores"][label] >= least
                ],
                "summaryScore": _probability(whole["scores"][label]),
            }
    reply: dict[str, Any] = {
        "attributeScores": scores,
        "languages": request.languages or languages,
        # An error here would let a comment through unscored for being padded with gibberish.
        "detectedLanguages": ["und"] if whole["unreadable"] else languages,
    }
    if request.client_token:
        reply["clientToken"] = request.client_token
    return reply


def _cut(comment: TextEntry, by_sentence: bool) -> tuple[str, list[int]]:
    """What a reader sees, at the comment's own offsets, and where its spans meet."""
    text = visible(comment.text, "html") if comment.type == "HTML" else comment.text
    return text, sentence_edges(text) if by_sentence else [0, len(text)]


def _probability(value: float) -> dict[str, object]:
    return {"value": value, "type": "PROBABILITY"}
