"""Every metric, declared once. No label takes its value from a comment."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    name: str
    help: str
    labels: tuple[str, ...] = ()
    buckets: tuple[float, ...] = ()

    @property
    def kind(self) -> str:
        """Prometheus's conventions make it follow from the name, unless there are buckets."""
        by_suffix = {"total": "counter", "info": "info"}
        return "histogram" if self.buckets else by_suffix.get(self.name.split("_")[-1], "gauge")


OUTCOMES = ("allow", "review", "remove", "dead_letter", "skipped", "tombstone")
DeadLetterReason = Literal[
    "not_utf8", "not_json", "schema_registry", "bad_field", "decoder_failed", "scoring_failed",
    "original_gone",
]  # fmt: skip
Reloaded = Literal["bundle", "policy", "shadow"]

COMMENTS = Metric("hushwire_comments_total", "Records handled.", ("outcome",))
FLAGS = Metric("hushwire_flags_total", "Flagged comments that have a label.", ("label", "action"))
DEAD_LETTERS = Metric(
    "hushwire_dead_letters_total", "Records that could not be scored.", ("reason",)
)
LOST = Metric(
    "hushwire_records_lost_total", "Offsets that retention deleted before they were read."
)
REWINDS = Metric(
    "hushwire_rewinds_total", "Times that reading went back in a partition whose log was truncated."
)
RECREATED = Metric(
    "hushwire_recreated_topics_total", "Times that an input topic was found to have a new id."
)
UNREADABLE = Metric("hushwire_unreadable_comments_total", "Comments not in the model's language.")
TRUNCATED = Metric(
    "hushwire_truncated_outputs_total", "Outputs shortened to fit their topic's limit."
)
RETRIES = Metric("hushwire_retries_total", "Times that a failure made the worker try again.")
RESTARTS = Metric(
    "hushwire_process_restarts_total", "Worker processes that died and were replaced."
)
LAG = Metric(
    "hushwire_lag_records",
    "Offsets from the last commit to the last stable offset, in each assigned partition.",
    ("topic", "partition"),
)
DISCONNECTED = Metric(
    "hushwire_disconnected", "1 while a worker is out of its group, or hears no broker."
)
AGE = Metric(
    "hushwire_comment_age_seconds",
    "Time from a record's timestamp until its verdict was published.",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600),
)
STEP_SECONDS = Metric(
    "hushwire_step_seconds_total", "Time spent in each step and member.", ("step",)
)
SETTLED = Metric(
    "hushwire_settled_comments_total",
    "Passages that each stage of the cascade settled, from 1.",
    ("stage",),
)
SCORE = Metric(
    "hushwire_score",
    "Scores of all comments.",
    ("label",),
    (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99),
)
WORDS = Metric("hushwire_words_total", "Words scored.")
UNKNOWN_WORDS = Metric(
    "hushwire_unknown_words_total", "Words that are not in the model's vocabulary."
)
MODEL = Metric("hushwire_model_info", "What is serving; always 1.", ("model", "policy", "device"))
DRIFT = Metric(
    "hushwire_score_drift",
    "Highest population stability index among the labels that are on, against their references.",
)
RELOADS = Metric(
    "hushwire_reloads_total", "Changes that were taken up or not.", ("subject", "result")
)
RELOAD_FAILING = Metric(
    "hushwire_reload_failing", "1 while what is on disk cannot be loaded.", ("subject",)
)
BRAKED = Metric("hushwire_braked_comments_total", "Removals that the brake turned into reviews.")
SHADOW_MODEL = Metric("hushwire_shadow_info", "The candidate; always 1.", ("model",))
SHADOW_COMMENTS = Metric(
    "hushwire_shadow_comments_total",
    "Sampled comments, by the action of each model.",
    ("serving", "candidate"),
)
SHADOW_GAP = Metric(
    "hushwire_shadow_score_gap",
    "Absolute difference between the two models' scores.",
    ("label",),
    (0.001, 0.01, 0.05, 0.1, 0.25, 0.5),
)
SHADOW_DROPPED = Metric(
    "hushwire_shadow_dropped_comments_total", "Sampled comments that the candidate did not score."
)
HTTP_REQUESTS = Metric(
    "hushwire_http_requests_total", "API requests answered.", ("route", "status")
)
HTTP_SECONDS = Metric(
    "hushwire_http_request_seconds",
    "Time from an API request's headers until its reply was ready.",
    ("route",),
    (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.8, 2.5, 10),
)

CATALOGUE = {
    metric.name: metric for metric in list(globals().values()) if isinstance(metric, Metric)
}
