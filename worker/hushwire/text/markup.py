"""What a reader sees of HTML and Markdown.

Markup is overwritten rather than cut out: with an invisible character where it leaves a word
whole, and with spaces where it parts words. So offsets still index the original comment.
"""

import html
import re
from typing import Literal

Markup = Literal["html", "markdown"]

_INVISIBLE = "\u200b"

# No pattern can run past the next of its own openings, which keeps each linear.
# Bare words make no tag: many sites show `<you idiot>` as it is.
_ATTRIBUTE = r"""\s++[\w:-]++\s*+=\s*+(?:"[^<"]*+"|'[^<']*+'|[^\s<>]++)"""
_TAG = rf"</?(?P<tag>[a-zA-Z][a-zA-Z0-9]*+)(?:{_ATTRIBUTE})*+\s*+/?>"
_COMMENT = r"<!--(?:[^<-]|-(?!->))*+-->"
_ENTITY = r"(?P<entity>&(?:#[0-9]{1,32}+;?|#[xX][0-9a-fA-F]{1,32}+;?|[a-zA-Z][a-zA-Z0-9]{1,31}+;))"
_HTML = re.compile(f"{_TAG}|{_COMMENT}|{_ENTITY}")
_LINK = re.compile(r"\[([^\[\]]*+)\](\([^()\[\s]*+\))")
_EMPHASIS = re.compile(r"(\*{1,3}+|_{1,3}+|~~|`)([^*_~`\s]++)\1")
_ESCAPE = re.compile(r"\\(?=[!-/:-@\[-`{-~])")
_QUOTE_TAG = re.compile(r"<(/?)(?:blockquote|q)(?:\s[^<>]*+)?>", re.IGNORECASE)
_QUOTE_LINE = re.compile(r"^ {0,3}>.*", re.MULTILINE)

_BLOCK = re.compile(
    "address|article|aside|blockquote|br|d[dlt]|details|div|figcaption|figure|footer|h[1-6r]|header"
    "|img|li|main|nav|[ou]l|p|pre|q|section|summary|table|tbody|t[dhr]|tfoot|thead",
    re.IGNORECASE,
)


def _render_html(match: re.Match[str]) -> str:
    if match["entity"]:
        return html.unescape(match[0]).ljust(len(match[0]), _INVISIBLE)
    return (" " if _BLOCK.fullmatch(match["tag"] or "") else _INVISIBLE) * len(match[0])


def _render_link(match: re.Match[str]) -> str:
    return _INVISIBLE + match[1] + _INVISIBLE * (1 + len(match[2]))


def _render_emphasis(match: re.Match[str]) -> str:
    marks = _INVISIBLE * len(match[1])
    return marks + match[2] + marks


def visible(text: str, markup: Markup) -> str:
    if markup == "markdown":
        text = _LINK.sub(_render_link, text) if "](" in text else text
        text = _EMPHASIS.sub(_render_emphasis, _ESCAPE.sub(_INVISIBLE, text))
    return _HTML.sub(_render_html, text) if "<" in text or "&" in text else text


def blank(text: str, ranges: list[tuple[int, int]]) -> str:
    """The text with spaces in these ranges, which are sorted by their starts."""
    pieces: list[str] = []
    done = 0
    for start, end in ranges:
        start = max(start, done)
        pieces += text[done:start], " " * (end - start)
        done = max(done, end)
    return "".join(pieces) + text[done:]


def without_quotations(text: str, markup: Markup) -> str:
    """The author's own words. A quotation that is never closed runs to the end, as on a page."""
    quoted, depth, start = [], 0, 0
    for tag in _QUOTE_TAG.finditer(text):
        if not tag[1]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                quoted.append((start, tag.end()))
    if depth:
        quoted.append((start, len(text)))
    if markup == "markdown":
        quoted += [line.span() for line in _QUOTE_LINE.finditer(text)]
    return blank(text, sorted(quoted))
