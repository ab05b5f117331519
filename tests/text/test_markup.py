import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwire.text.markup import visible, without_quotations

PIECES = ["<b>", "</p>", "<q>", "</q>", "<!--", "-->", "&#105;", "&nvlt;", "&#1114112;", "&", "<"]
PIECES += ["[", "](", ")", "**", "_", "\\", "\n> ", "word", " ", '<a href="x">']


def seen(text, markup):
    return visible(text, markup).replace("\u200b", "").split()


@pytest.mark.parametrize(
    ("markup", "text", "words"),
    [
        ("html", "mo<b></b>r<!-- x -->on", ["moron"]),
        ("html", "&#109;or&#x6f;n &amp; caf&eacute;", ["moron", "&", "café"]),
        ("html", "the<br>rapist<P>x</P>", ["the", "rapist", "x"]),
        ("html", "<a href=\"/moron\" title='a>b'>link</a>", ["link"]),
        ("html", "1 < 2 > 0 <you moron>", ["1", "<", "2", ">", "0", "<you", "moron>"]),
        ("markdown", "mo**r**on mo~~r~~on mo_r_on mo`r`on", ["moron"] * 4),
        ("markdown", "[mo](http://example.org/idiot)ron", ["moron"]),
        ("markdown", "f**k you a**hole", ["f**k", "you", "a**hole"]),
    ],
)
def test_text_is_read_as_it_would_be_shown(markup, text, words):
    assert seen(text, markup) == words


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["html", "markdown"]))
def test_offsets_never_move(text, markup):
    assert len(visible(text, markup)) == len(without_quotations(text, markup)) == len(text)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("html", "mine <blockquote class='x'>a <q>b</q> c</blockquote> too"),
        ("html", "mine </q>too <blockquote>never closed"),
        ("markdown", "mine\n> theirs\n>> older\n\ntoo"),
    ],
)
def test_only_the_authors_own_words_are_left(markup, text):
    assert seen(without_quotations(text, markup), markup) == ["mine", "too"]
