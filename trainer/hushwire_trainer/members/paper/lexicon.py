"""Takes from NLTK's data the little that the paper's preprocessing needs."""

import re
from functools import cache

import nltk
from nltk.corpus import stopwords, wordnet
from nltk.stem import WordNetLemmatizer

from hushwire.errors import HushwireError
from hushwire.text.paper import Lexicon


@cache
def nltk_lexicon() -> Lexicon:
    """Found on NLTK's search path, or else downloaded there once."""
    for package in ("stopwords", "wordnet"):
        if not installed(package) and not nltk.download(package, quiet=True):
            raise HushwireError(
                f"the study's models need NLTK's {package}, which could not be downloaded. "
                f"Set NLTK_DATA to a folder that holds corpora/{package}."
            )
    # The lemmatiser changes only a listed exception, or a form that one rule turns into a noun.
    with wordnet.open("noun.exc") as exceptions:
        forms = {line.split()[0] for line in exceptions}
    forms |= {
        noun.removesuffix(singular) + plural
        for noun in wordnet.all_lemma_names(wordnet.NOUN)
        for plural, singular in wordnet.MORPHOLOGICAL_SUBSTITUTIONS[wordnet.NOUN]
        if noun.endswith(singular)
    }
    lemmatize = WordNetLemmatizer().lemmatize
    words = sorted(filter(re.compile("[a-z]+").fullmatch, forms))
    return Lexicon(
        stop_words=frozenset(stopwords.words("english")),
        lemmas={word: lemma for word in words if (lemma := lemmatize(word)) != word},
    )


def installed(package: str) -> bool:
    # NLTK's downloader leaves WordNet zipped.
    for name in (package, f"{package}.zip"):
        try:
            nltk.data.find(f"corpora/{name}")
        except LookupError:
            continue
        return True
    return False
