"""Sentences, and offsets as JavaScript and Java count them."""

import re
from itertools import accumulate, pairwise

MOST_SENTENCES = 1000

# The look-behind starts a run of stops only once, which keeps the search linear.
_BREAK = re.compile(r"""(?<![.!?…])[.!?…]++["'”’)\]]*+\s++|[\n。！？]\s*+""")
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e)\Z")


def sentence_edges(text: str) -> list[int]:
    """From 0 to the length. Where there would be too many sentences, neighbours are joined."""
    start = len(text) - len(text.lstrip())
    edges = [
        found.end()
        for found in _BREAK.finditer(text, start)
        if found.end() < len(text)
        and not (found[0] == ". " and _ABBREVIATION.search(text, found.start() - 4, found.start()))
    ]
    stride = len(edges) // MOST_SENTENCES + 1
    return [0, *edges[stride - 1 :: stride], len(text)]


def in_utf16(text: str, edges: list[int]) -> list[int]:
    """Rising offsets in code points, the first of them 0, as offsets in UTF-16 code units."""
    pieces = (
        text[start:end].encode("utf-16-le", "surrogatepass") for start, end in pairwise(edges)
    )
    return [0, *accumulate(len(piece) // 2 for piece in pieces)]
