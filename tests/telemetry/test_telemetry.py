import json
import logging
import socket
import urllib.request
from types import SimpleNamespace

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from hushwire import Moderator
from hushwire.errors import HushwireError
from hushwire.telemetry import catalogue
from hushwire.telemetry.endpoints import Endpoints, serve_endpoints
from hushwire.telemetry.health import Health
from hushwire.telemetry.logs import JsonFormatter
from hushwire.telemetry.metrics import Metrics, counts_only, merge
from hushwire.telemetry.settings import MetricsSettings


def scrape(snapshot):
    metrics = Metrics()
    metrics.restore(snapshot)
    page = Endpoints(metrics, Health(1)).answer("/metrics")[1].decode()
    return {
        (sample.name.removeprefix("hushwire_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }


def test_a_batch_of_verdicts_is_counted_as_its_comments_would_be_one_by_one():
    moderator, metrics = Moderator.load(preset="fast"), Metrics()
    texts = ["you stupid idiot", "thanks a lot", "see the second source", "shut up, moron"]
    metrics.serving(moderator)
    metrics.judged(moderator.judge(texts))
    seen, verdicts = scrape(metrics.snapshot()), moderator.check_all(texts)
    assert seen["comments_total", "review"] == sum(each.flagged for each in verdicts) > 0
    assert seen["comments_total", "remove"] == 0
    for label in moderator.labels:
        scores = [each.scores[label] for each in verdicts]
        assert seen["flags_total", "review", label] == sum(label in v.labels for v in verdicts)
        assert seen["score_bucket", label, "0.5"] == sum(score <= 0.5 for score in scores)
        assert seen["score_sum", label] == pytest.approx(sum(scores), abs=1e-3)
    assert seen["settled_comments_total", "1"] == len(texts)
    assert seen["words_total",] > len(texts)


def test_a_histograms_buckets_include_their_edge():
    metrics = Metrics()
    metrics.observe(catalogue.AGE, np.array([9999, 0.005, 0.006]))
    seen = scrape(metrics.snapshot())
    buckets = [seen["comment_age_seconds_bucket", le] for le in ("0.005", "0.01", "3600.0", "+Inf")]
    assert buckets == [1, 2, 2, 3]


def test_processes_merge_and_a_revoked_partition_disappears():
    first, second = Metrics(), Metrics()
    for number, metrics in enumerate([first, second]):
        metrics.add(catalogue.LOST, 2)
        metrics.observe(catalogue.AGE, np.array([1.0]))
        metrics.replace(catalogue.LAG, {("t", "9"): 1})
        metrics.replace(catalogue.LAG, {("t", str(number)): 5})
    seen = scrape(merge([first.snapshot(), counts_only(second.snapshot())]))
    assert (seen["records_lost_total",], seen["comment_age_seconds_count",]) == (4, 2)
    assert [key for key in seen if key[0] == "lag_records"] == [("lag_records", "0", "t")]


def test_probes_follow_the_status_over_http():
    endpoints = Endpoints(Metrics(), SimpleNamespace(live=True, ready=False))
    with serve_endpoints(endpoints, MetricsSettings(port=0)) as port:
        assert urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz").status == 200
        with pytest.raises(OSError, match="503"):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz")


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = MetricsSettings(port=taken.getsockname()[1])
        with (
            pytest.raises(HushwireError, match=f"{settings.port}: Address already in use"),
            serve_endpoints(Endpoints(Metrics(), Health(1)), settings),
        ):
            pass


def test_a_logged_exception_is_one_line_without_its_message(caplog):
    try:
        float("a private comment")
    except ValueError:
        logging.getLogger("anyone").exception("it\nfailed", extra={"offset": 3})
    line = JsonFormatter().format(caplog.records[0])
    assert "private" not in line
    assert "\n" not in line
    assert json.loads(line)["offset"] == 3
    assert json.loads(line)["error"].startswith("ValueError at test_telemetry.py:")
