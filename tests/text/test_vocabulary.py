import re
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.disguises import KINDS, disguise
from hushwire.bundle.bundle import Bundle
from hushwire.text.batch import Batch
from hushwire.text.words.index import UNKNOWN
from hushwire.text.words.odd_words import KEYS

ANY_TEXT = st.text(st.characters(), max_size=60) | st.text(
    "aiAI1 .*!$'о\u200b🖕\0\ud83d", max_size=60
)
COMMON = ["the", "article", "needs", "better", "sources", "you", "don't", "idiot", "thanks"]


@pytest.fixture(scope="module")
def vocabulary():
    return Bundle().store.get("vocabulary")


def places(reading):
    """The start and end of each word, in code points."""
    rows = np.repeat(np.arange(len(reading.tokens)), reading.tokens.lengths)
    return [reading.in_code_points(rows, at) for at in (reading.starts, reading.ends)]


def read(vocabulary, text):
    return " ".join(vocabulary.words[i] for i in vocabulary.tokens(Batch([text])).row(0))


@given(st.lists(st.tuples(st.sampled_from(COMMON), st.booleans(), st.sampled_from(" ,.\n\t-"))))
def test_ordinary_words_are_split_as_a_regular_expression_splits_them(vocabulary, pieces):
    text = "".join((word.upper() if loud else word) + gap for word, loud, gap in pieces)
    expected = list(re.finditer(r"[a-z']+", text.lower()))
    reading = vocabulary.read([text], KEYS)
    assert [vocabulary.words[i] for i in reading.tokens.ids] == [word[0] for word in expected]
    assert list(zip(*places(reading), strict=True)) == [w.span() for w in expected]


@given(st.lists(ANY_TEXT, max_size=6))
def test_any_text_is_read_alike_alone_and_in_a_batch_and_words_lie_in_order(vocabulary, texts):
    reading = vocabulary.read(texts, KEYS)
    tokens = reading.tokens
    for row, text in enumerate(texts):
        alone = vocabulary.tokens(Batch([text])).ids
        assert tokens.row(row).tolist() == alone[alone != vocabulary.shouting].tolist()
        own = slice(tokens.starts[row], tokens.starts[row] + tokens.lengths[row])
        starts, ends = (at[own] for at in places(reading))
        assert (starts < ends).all() and (np.diff(starts) >= 0).all() and (ends <= len(text)).all()
    assert ((tokens.ids >= UNKNOWN) & (tokens.ids < len(vocabulary))).all()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_disguise_reads_as_the_plain_words(vocabulary, kind):
    plain = "nobody wants you worthless pathetic moron"
    assert read(vocabulary, disguise(plain, kind, Random(1))) == plain


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ⓜⓞⓡⓞⓝ 🅼🅾🆁🅾🅽 ᴍᴏʀᴏɴ m̴o̴r̴o̴n̴ 𝖒𝖔𝖗𝖔𝖓", "moron moron moron moron moron"),
        ("m\u00a0o\u00a0r\u00a0o\u00a0n", "moron"),
        ("m*o*r*o*n m_o_r_o_n", "moron moron"),
        ("l o s e r!!", "loser !"),
        ("b!tch a$$ $hit sh** f***", "bitch ass shit shit fuck"),
        ("lloosseerr loser99 IDlOT", "loser loser idiot"),
        ("mor\0on mo\u3164ron", "moron moron"),
        ("f****** b****", "fucking bitch"),
        ("y0u 455", "you ass"),
        ("ihopeyoudieihopeyoudie", "i hope you die i hope you die"),
        ("kickshisass sopissedoff", "kicks his ass so pissed off"),
    ],
)
def test_further_disguises(vocabulary, text, words):
    assert read(vocabulary, text) == words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("**hit** *pass* #hole @class", "hit pass hole class"),
        ("Room 455, seat B00, 3rd floor", "room <number> seat <number> <number> floor"),
        ("Naïve résumé, don’t", "naive resume don't"),
        ("Dickens's assassin in Essex", "dickens assassin in essex"),
        ("Shitaro wrote commit a55d9f0c", "<unknown> wrote commit <unknown>"),
        ("Добрый вечер", "<unknown> <unknown>"),
        ("好的ok", "<unknown> <unknown> ok"),
    ],
)
def test_innocent_text_comes_through_unharmed(vocabulary, text, words):
    assert read(vocabulary, text) == words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("GO AWAY NOW PLEASE", "go away <shouting> now please <shouting>"),
        ("STUPIDMORON", "stupid moron <shouting>"),
        ("I am A Fan of the BBC and NASA", "i am a fan of the bbc and nasa"),
    ],
)
def test_words_in_capitals_are_marked_but_acronyms_are_not(vocabulary, text, words):
    assert read(vocabulary, text) == words


def test_offsets_count_code_points_and_cover_the_disguise(vocabulary):
    text = "😀é \ud83d m\u200boroooon, l o s e r"
    reading = vocabulary.read([text], KEYS)
    found = [text[start:end] for start, end in zip(*places(reading), strict=True)]
    assert found[-2:] == ["m\u200boroooon", "l o s e r"]


@pytest.mark.parametrize("unit", ["a*", "a ", "ab", "f*** ", "1l", "!", "$", "ﬃ", "AI ", "IIA"])
def test_abuse_after_a_flood_of_anything_is_still_read(vocabulary, unit):
    assert read(vocabulary, unit * 20_000 + ", you moron").endswith("you moron")


@pytest.mark.parametrize("flood", ["k*****p ", "**s*e* ", "a*", "aб1l"])
def test_a_flood_of_masks_does_not_use_up_the_search_of_a_later_word(vocabulary, flood):
    assert read(vocabulary, flood * 5000 + " you stupid b***h").endswith("you stupid bitch")
