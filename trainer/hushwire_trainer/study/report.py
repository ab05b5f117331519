"""`report.html`: one page that needs no other file and no network."""

import base64
from collections import Counter
from itertools import chain, compress
from math import isnan
from pathlib import Path

import jinja2

from hushwire.arrays import Bools
from hushwire.text.paper import split
from hushwire_trainer.data.corpora import corpus_files
from hushwire_trainer.study import charts
from hushwire_trainer.study.plan import Study
from hushwire_trainer.study.proposal import Proposal
from hushwire_trainer.study.published import has_other_vectors
from hushwire_trainer.study.results import Result


def write_report(study: Study, results: list[Result], proposal: Proposal, path: Path) -> None:
    families: dict[str, list[Result]] = {}
    for result in results:
        title = "Neural networks" if result.model.neural else "Classical models"
        families.setdefault(title, []).append(result)
    rate = float(study.positive.mean())
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("hushwire_trainer.study", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"number": _number, "base64": lambda data: base64.b64encode(data).decode()}
    page = templates.get_template("report.html.jinja").render(
        study=study,
        label=study.request.label,
        files=[file.name for file in corpus_files(study.request.paths)],
        rate=rate,
        families=families,
        proposal=proposal,
        coverage={r.model.inputs: r.coverage for r in results if r.model.neural},
        other_vectors=any(has_other_vectors(result.model) for result in results),
        bars=charts.accuracy_bars(families, max(rate, 1 - rate)),
        curves=charts.precision_recall(results, study.positive),
        speeds=charts.quality_against_speed(results),
        positive_cloud=charts.word_cloud(_common_words(study, study.positive), "Reds"),
        negative_cloud=charts.word_cloud(_common_words(study, ~study.positive), "Blues"),
    )
    path.write_text(page, encoding="utf-8")


def _number(value: float, spec: str) -> str:
    return "–" if isnan(value) else format(value, spec)


def _common_words(study: Study, rows: Bools) -> dict[str, int]:
    """Counted once a comment, or a few that repeat one word would fill the cloud."""
    counts = Counter(chain.from_iterable(set(split(text)) for text in compress(study.texts, rows)))
    words = ((word.decode(), counts[word]) for word in sorted(counts) if 2 < len(word) < 25)
    return {word: count for word, count in words if word not in study.lexicon.stop_words}
