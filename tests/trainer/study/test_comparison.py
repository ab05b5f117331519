import csv
import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from hushwire import Moderator
from hushwire_export.export import export
from hushwire_trainer.members.paper.grid import MODELS
from hushwire_trainer.recipe import read_recipe
from hushwire_trainer.study.comparison import compare
from hushwire_trainer.study.plan import plan
from hushwire_trainer.study.proposal import propose
from hushwire_trainer.study.results import summarise
from hushwire_trainer.study.trials import Bench
from hushwire_trainer.train import train
from tests.trainer.study.samples import comments, write_corpus, write_vectors


def results(out):
    with (out / "results.csv").open(encoding="utf-8") as file:
        return {row["model"]: row for row in csv.DictReader(file)}


def test_a_study_ends_in_figures_a_report_and_a_recipe_that_trains(request_for, tmp_path):
    label = "<b>rude</b>"
    request = request_for(
        paths=[write_corpus(tmp_path / "<i>.csv", *comments(), header=("body", label))],
        label=label,
        vectors={"mine": write_vectors(tmp_path / "words.vec")},
        models=["*-svm", "mine-cnn"],
        folds=2,
    )
    compare(request)
    rows = results(request.out)
    assert len(rows) == 5
    for row in rows.values():
        assert float(row["roc_auc"]) > 0.8
        for column in "accuracy_std", f"f1_{label}", f"recall_not_{label}_std", "training_seconds":
            assert float(row[column]) >= 0
        assert float(row["comments_per_second"]) > 0
    assert 0.5 < float(rows["mine-cnn"]["vector_coverage"]) < 1

    page = (request.out / "report.html").read_text(encoding="utf-8")
    assert all(name in page for name in rows)
    assert label not in page
    assert "<i>" not in page
    assert page.count("<img") == 5
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="(.*?)"', page))

    train(read_recipe(request.out / "recipe.toml", None, {}), tmp_path / "run")
    export(tmp_path / "run", tmp_path / "bundle")
    moderator = Moderator.load(tmp_path / "bundle", device="cpu")
    rude, kind = moderator.score(["page shut mouth stupid idiot", "thanks for the edit"])[label]
    assert rude > 0.5 > kind


def test_a_killed_study_resumes_and_leaves_no_process(tmp_path, small_nltk_data):
    corpus, out = write_corpus(tmp_path / "comments.csv", *comments()), tmp_path / "out"
    command = [sys.executable, "-m", "hushwire", "compare", corpus, "--folds", "2", "--out", out]
    env = os.environ | {"NLTK_DATA": str(small_nltk_data), "LOKY_MAX_CPU_COUNT": "1"}
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as first:
        while len(list(out.glob("folds/*.npz"))) < 4 and first.poll() is None:
            time.sleep(0.01)
        children = psutil.Process(first.pid).children()
        first.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)
    finished = {path: path.stat().st_mtime_ns for path in out.glob("folds/*.npz")}
    assert 4 <= len(finished) < 32

    second = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert f"Resuming: {len(finished)} of 32" in second.stderr
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert list(results(out)) == list(MODELS[:16])


def cross_validated(request, scratch):
    study = plan(request)
    (request.out / "folds").mkdir(parents=True, exist_ok=True)
    for fold in range(request.folds):
        bench = Bench(study, fold, scratch)
        for model in study.models:
            bench.run(model).save(study.trial_path(model, fold))
        bench.close()
    return [summarise(study, model) for model in study.models]


def test_shuffled_labels_give_chance_even_with_repeated_comments(request_for, tmp_path):
    texts, labels = comments(600)
    labels = np.random.default_rng(0).permutation(labels).tolist()
    # A model that had seen one copy of a comment would know the other's label.
    request = request_for(texts * 2, labels * 2, models=["*-logistic", "counts-xgboost"], folds=3)
    for result in cross_validated(request, tmp_path):
        assert result.means["roc_auc"] == pytest.approx(0.5, abs=0.07)


def test_the_same_seed_gives_the_same_predictions(request_for, tmp_path):
    request = request_for(models=["counts-xgboost", "counts-svm"], folds=2)
    for first, second in zip(*(cross_validated(request, tmp_path) for _ in "12"), strict=True):
        assert (first.probabilities == second.probabilities).all()


def test_a_fold_learns_no_word_from_its_test_or_calibration_rows(request_for, tmp_path):
    words = [f"z{a}{b}x" for a in "bcdfgh" for b in "bcdfghjklm"]
    study = plan(request_for(words, [0, 1] * 30))
    bench = Bench(study, 0, tmp_path)
    known = bench.inputs.job.store.get(bench.inputs.vocabulary()).ids
    bench.close()
    assert set(known) == {words[row] for row in study.folds[0].training}


def test_the_proposal_blends_models_that_err_apart_and_leaves_out_noise():
    random = np.random.default_rng(0)
    positive = random.random(4000) < 0.3
    evidence = {name: 2 * (2 * positive - 1 + random.normal(size=4000)) for name in "ab"}
    probabilities = {name: 1 / (1 + np.exp(-odds)) for name, odds in evidence.items()}
    proposal = propose(probabilities | {"noise": random.random(4000)}, positive, np.arange(4000), 0)
    assert set(proposal.weights) == {"a", "b"}
    assert proposal.figures["roc_auc"] > proposal.single_figures["roc_auc"]


def test_the_quoted_score_is_not_flattered_by_the_choice():
    random = np.random.default_rng(0)
    positive, scores = np.arange(60) < 30, []
    for seed in range(10):
        guesses = {str(n): random.random(60) for n in range(100)}
        scores.append(propose(guesses, positive, np.arange(60), seed).figures["roc_auc"])
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08)
