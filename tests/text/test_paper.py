import inspect
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer

from hushwire.text import paper
from hushwire.text.batch import Batch
from hushwire.text.paper import UNKNOWN, Lexicon, PaperText, PaperVocabulary, Stems, split

LEXICON = Lexicon(stop_words={"the", "are"}, lemmas={"women": "woman"})


@given(st.text(st.characters(max_codepoint=300) | st.sampled_from("\u212a\ud83d😀")))
def test_words_are_the_runs_of_ascii_letters(text):
    assert split(text) == [word.lower().encode() for word in re.findall("[A-Za-z]+", text)]


def test_every_stem_is_the_one_that_nltk_gives():
    porter, stems = PorterStemmer(), Stems(Lexicon(stop_words=set(), lemmas={}))
    roots = ["", "o", "b", "hop", "hoop", "box", "hopp", "toy", "cyp", "constel", "combin"]
    # Every suffix that NLTK's rules name, alone and in pairs.
    suffixes = set(re.findall('"([a-z]*)"', inspect.getsource(PorterStemmer)))
    words = map("".join, product(roots, suffixes, suffixes))
    for word in filter(None, [*porter.pool, *words]):
        assert stems[word.encode()] == porter.stem(word)


def test_words_of_one_form_are_stemmed_once(monkeypatch):
    seen = []
    monkeypatch.setattr(PorterStemmer, "stem", lambda _, word, **__: seen.append(word) or word)
    text = PaperText(LEXICON)
    text.stems(Batch(["Cats, cats!", "CATS"]))
    text.stems(Batch(["cats the barking hats, dog"]))
    assert seen == ["cats", "barking"]


def test_the_cache_stays_bounded_and_right_under_threads(monkeypatch):
    monkeypatch.setattr(paper, "CACHED_WORDS", 50)
    words = ["".join(letters).encode() + b"ing" for letters in product("abcdeo", repeat=4)]
    expected = [PorterStemmer().stem(word.decode()) for word in words]
    stems = Stems(LEXICON)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: [stems[w] for w in words], range(4))) == [expected] * 4
    assert len(stems) <= 50 + 4


def test_a_huge_word_is_stemmed_but_not_kept():
    stems = Stems(LEXICON)
    assert stems[b"ab" * 50_000 + b"s"] == "ab" * 50_000
    assert not stems


def test_vocabulary_and_characters_come_from_the_same_stems():
    text = PaperText(LEXICON)
    batch = Batch(["The women are ugly", "", "new"])
    tokens = PaperVocabulary(text, ["ugli", "woman"]).tokens(batch)
    assert [tokens.row(row).tolist() for row in range(3)] == [[3, 2], [], [UNKNOWN]]
    assert bytes(text.tokens(batch).row(0).tolist()) == b"woman ugli"
