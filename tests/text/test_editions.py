"""What the latest edition of reading sees through, and that the first one stays as it was."""

import html

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushwire import Moderator
from hushwire.bundle.bundle import Bundle
from hushwire.errors import HushwireError
from hushwire.parts import PartStore
from hushwire.policy.phrases import Phrases
from hushwire.text.sounds import by_sound
from hushwire.text.vocabulary import Vocabulary, load, save
from hushwire.text.words.odd_words import FIRST_EDITION, KEYS, LATEST_EDITION, PLACES
from hushwire.text.words.overrides import reverse_overrides

RLO, LRO, POP = "\u202e", "\u202d", "\u202c"
PIECES = [
    *"aé🖕 \n/.`*\x03§&^<[]>5",
    *(RLO, LRO, POP, "||", "[b]", "[/b]", "&#105;", "&#x202e;", "&eacute;", "&c", "www.a.b/"),
    *("A55", "idiot", "महा"),
]


def in_edition(edition):
    shipped = Bundle().store.get("vocabulary")
    words, costs = shipped.words, shipped.costs
    return Vocabulary(words, costs, shipped.rare_words, shipped.glyphs, shipped.prices, edition)


@pytest.fixture(scope="module")
def latest():
    return in_edition(LATEST_EDITION)


def read(vocabulary, text):
    return " ".join(vocabulary.words[i] for i in vocabulary.read([text]).tokens.ids)


def spans(vocabulary, text, detail=PLACES):
    reading = vocabulary.read([text], detail)
    rows = np.zeros(len(reading.starts), np.int64)
    starts, ends = (reading.in_code_points(rows, at) for at in (reading.starts, reading.ends))
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "mo[b][/b]ron",
        "m[COLOR=#ff0000]or[/COLOR]on",
        'mo<span class="x">r</span>on',
        "mo<wbr/>ron",
        "mo||ron||",
        "m~~or~~on",
        "m__or__on",
        "mo`r`on",
        "**mo**ron",
        "mo*ron*",
        "§cm§6o§er§ao§bn",
        "&cm&6o&er&ao&bn",
        "mo^1ron",
        "mo\x0304,12ron",
        "&#109;&#x6F;r&oacute;n",
        f"{RLO}norom{POP}",
        f"mo{RLO}nor",
        f"{RLO}no{LRO}mor{POP}{POP}",
        f"{RLO}no[b]r[/b]&#111;m",
    ],
)
def test_formatting_leaves_a_word_whole_for_models_and_for_phrases(latest, text):
    assert read(latest, f"what a total {text}") == "what a total moron"
    assert Phrases(["total moron"], in_edition(FIRST_EDITION)).find([f"a total {text}"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("R&D at AT&T", "r d at at t"),
        ("rock&roll, dumb&fat", "rock roll dumb fat"),
        ("this||that", "this that"),
        ("one || two || three", "one two three"),
        ("x<y and z>w", "x y and z w"),
        ("<you idiot> [idiot] <big idiot>", "you idiot idiot big idiot"),
        ("[s][h][i][t]", "shit"),
        ("[color=you idiot]hello[/color]", "color you idiot hello"),
        ("f**k th*s", "fuck this"),
    ],
)
def test_what_only_looks_like_formatting_keeps_its_words(latest, text, words):
    assert read(latest, text) == words


@settings(deadline=None)
@given(st.text("abc xyé🖕", max_size=20), st.sampled_from(["&#{};", "&#x{:x};"]))
def test_entities_read_as_the_standard_library_decodes_them(latest, text, form):
    encoded = "".join(form.format(ord(character)) for character in text)
    assert read(latest, encoded) == read(latest, html.unescape(encoded))


@settings(deadline=None)
@given(st.lists(st.text("ab é🖕", max_size=9), min_size=3, max_size=3))
def test_an_override_is_reversed_as_a_string_is(parts):
    before, inside, after = parts
    text = np.frombuffer(f"{before}{RLO}{inside}{POP}{after}".encode(), np.uint8).copy()
    reverse_overrides(text, np.empty(8, np.int32))
    assert text.tobytes().decode() == f"{before}{RLO}{inside[::-1]}{POP}{after}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("https://example.com/wiki/The_Idiot_(novel)?x=1 ok", "https example com ok"),
        ("www.example.com/stupid-simple,moron", "www example com moron"),
        ("https://example.com/ you idiot", "https example com you idiot"),
        ("https://example.com/you-total-idiot", "https example com you total idiot"),
        ("https://example.com/jane_is_ugly", "https example com jane is ugly"),
        ("https://stupid-idiot.com/page", "https stupid idiot com"),
        ("go.away/moron", "go away moron"),
    ],
)
def test_the_path_of_a_link_is_read_only_if_it_is_worded_as_a_message(latest, text, words):
    assert read(latest, text) == words


def test_phrases_are_found_in_every_part_of_a_link(latest):
    texts = ["https://a.org/to/spam.example", "[url=http://spam.example/x]here[/url]"]
    assert list(Phrases(["spam.example"], latest).find(texts)) == [0, 1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gate A55", "gate ass <code>"),
        ("You Are A B17CH", "you are a bitch <code>"),
        ("at 5h17", "at shit <code>"),
        ("you b1tch", "you bitch"),
        ("room 455, seat B00, 3RD floor", "room <number> seat <number> <number> floor"),
        ("azzhole loozers phucking uglee", "asshole losers fucking ugly"),
        ("shoot the sheet, come duck", "shoot the sheet come duck"),
        ("🖕🏽 👍🏿 ❤\ufe0f", "🖕 👍 ❤"),
        ("Indiaमहाराष्ट्र महाराष्ट्रidiot", "india <unknown> <unknown> idiot"),
        ("fцck", "fuck"),
    ],
)
def test_codes_sounds_skin_tones_and_other_scripts(latest, text, words):
    assert read(latest, text) == words


def test_a_spelling_by_sound_changes_at_most_two_sounds():
    assert {"phucker", "fukur", "phuker"} <= set(by_sound("fucker"))
    assert not {"fucker", "phukur"} & set(by_sound("fucker"))


def test_spans_index_the_comment_as_it_was_written(latest):
    text = f"é [b]mo[/b]ron idio&#116; {RLO}resol uoy{POP} ok"
    found = [text[start:end] for start, end in spans(latest, text)]
    assert found[1:] == ["mo[/b]ron", "idio&#116;", "resol uoy", "resol uoy", "ok"]


@settings(deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_words_lie_in_order_inside_any_comment(latest, text):
    found = spans(latest, text, KEYS)
    assert found == sorted(found)
    assert all(0 <= start < end <= len(text) for start, end in found)
    twice = latest.read([text, text]).tokens
    assert twice.row(0).tolist() == twice.row(1).tolist()


@pytest.mark.parametrize("opening", [RLO, RLO + LRO])
@pytest.mark.parametrize("unit", ["wow ", "wow.", "wów,"])
def test_a_long_override_gives_spans_of_a_bounded_length(latest, opening, unit):
    found = spans(latest, opening + unit * 5000)
    assert len(found) >= 5000 and max(end - start for start, end in found) < 2000


def test_an_allowed_phrase_does_not_excuse_what_is_reversed_with_it():
    moderator = Moderator.load(preset="fast", policy={"allow": ["heck"], "block": ["darn"]})
    assert moderator.judge([f"{RLO}nrad kceh", f"{RLO}kceh"]).flagged.tolist() == [True, False]


def test_the_first_edition_reads_none_of_it():
    text = "rock[b]star www.a.com/idiot 👍🏿"
    assert read(in_edition(FIRST_EDITION), text) == "rock b star www a com idiot 👍 🏿"


def test_a_saved_vocabulary_keeps_its_edition_and_one_without_has_the_first(latest, tmp_path):
    part, store = save(latest, tmp_path, "words"), PartStore(tmp_path, {})
    assert load(part, store).edition == LATEST_EDITION
    with np.load(tmp_path / "words.npz") as saved:
        arrays = {name: saved[name] for name in saved if name != "edition"}
    np.savez(tmp_path / "words.npz", **arrays)
    assert load(part, store).edition == FIRST_EDITION
    np.savez(tmp_path / "words.npz", **arrays, edition=LATEST_EDITION + 1)
    with pytest.raises(HushwireError, match="Upgrade Hushwire"):
        load(part, store)
