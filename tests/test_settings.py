import pickle
import re
from pathlib import Path

import pytest

from hushwire.errors import HushwireError
from hushwire.policy.rules import LabelledPhrase
from hushwire.settings import Settings, load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    def loaded(toml="", flags=None, encoding="utf-8", **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"HUSHWIRE_{name}", value)
        (tmp_path / "hushwire.toml").write_text(toml, encoding=encoding)
        return load_settings(tmp_path / "hushwire.toml", **flags or {})

    return loaded


def test_flags_beat_the_environment_which_beats_the_file(load):
    settings = load(
        '[model]\npreset = "file"\nthreads = 2\ndevice = "cuda"',
        {"model": {"preset": "flag", "device": None}},
        MODEL__PRESET="environment",
        MODEL__THREADS="3",
    )
    model = pickle.loads(pickle.dumps(settings)).model
    assert (model.preset, model.threads, model.device) == ("flag", 3, "cuda")


def test_lists_and_numbers_can_be_written_in_the_environment(load):
    settings = load(
        KAFKA__BOOTSTRAP_SERVERS="a:1, [::1]:2",
        INPUT__TOPICS='["x", "y"]',
        KAFKA__CONSUMER__SESSION_TIMEOUT_MS="6000",
    )
    assert settings.kafka.bootstrap_servers == ("a:1", "[::1]:2")
    assert settings.input.topics == ("x", "y")
    assert settings.kafka.consumer == {"session_timeout_ms": 6000}


def test_a_phrase_carries_a_label_in_the_file_and_in_the_environment(load):
    from_file = load('[policy]\nblock = ["darn", { phrase = "kys", label = "harm_urging" }]').policy
    assert from_file.block == ("darn", LabelledPhrase(phrase="kys", label="harm_urging"))
    written = '["darn", {"phrase": "kys", "label": "harm_urging"}]'
    assert load(POLICY__BLOCK=written).policy == from_file


def test_variables_of_the_sandbox_and_of_kubernetes_are_not_settings(load):
    variables = {"CACHE_DIR": "x", "METRICS_SERVICE_HOST": "x", "PORT": "tcp://10.0.0.1:80"}
    assert load(**variables, PORT_80_TCP_PROTO="tcp").metrics.port == 9464


def test_a_file_saved_by_windows_is_read_or_refused_by_name(load):
    assert load('[kafka]\r\ngroup_id = "é"', encoding="utf-8-sig").kafka.group_id == "é"
    with pytest.raises(HushwireError, match="is not UTF-8"):
        load("[kafka]", encoding="utf-16")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"toml": "[kafak]\na = 1"}, "kafak: unknown key"),
        ({"toml": "[kafka"}, "not valid TOML"),
        ({"KAFKA__GROUP": "x"}, "kafka.group: unknown key"),
        ({"KAFKA_GROUP_ID": "x"}, "HUSHWIRE_KAFKA_GROUP_ID is not a setting"),
        ({"KAFKA": "x"}, "as JSON"),
        ({"KAFKA__DELIVERY": "twice"}, "kafka.delivery"),
        ({"KAFKA__BOOTSTRAP_SERVERS": "http://a:1"}, "host:port"),
        ({"KAFKA__CONSUMER__ENABLE_AUTO_COMMIT": "true"}, "would change the delivery guarantee"),
        ({"KAFKA__PRODUCER__ACKS": "0"}, "would change the delivery guarantee"),
        ({"KAFKA__SASL_PASSWORD": "hunter2"}, "sasl_mechanism is missing"),
        ({"KAFKA__SSL_CA_FILE": "a", "KAFKA__SECURITY_PROTOCOL": "PLAINTEXT"}, "no effect"),
        ({"OUTPUT__FLAGGED_TOPIC": "comments"}, '"comments" is also an input'),
        ({"INPUT__PATTERN": "comments.*"}, '"comments.flagged" is also an input'),
        ({"OUTPUT__VERDICT_TOPIC": "comments.flagged"}, "a topic of its own"),
        ({"OUTPUT__LABEL_TOPICS__THREAT": "comments"}, '"comments" is also an input'),
        ({"OUTPUT__LABEL_TOPICS__THREAT": "comments.dead-letter"}, "a topic of its own"),
        ({"POLICY__REMOVE__DISTRESS": "0.9"}, 'policy.remove: "distress" marks an author'),
        ({"toml": "[policy.communities.kids.remove]\ndistress = 1"}, 'kids.remove: "distress"'),
        ({"OUTPUT__INCLUDE_TEXT": "false", "OUTPUT__FIELDS": "*"}, "holds the text"),
        (
            {"OUTPUT__INCLUDE_TEXT": "0", "OUTPUT__FIELDS": "a", "INPUT__TEXT_FIELDS": "a.body"},
            '"a" holds the text',
        ),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_shown(load, given, message):
    with pytest.raises(HushwireError, match=re.escape(message)) as raised:
        load(**given)
    assert "hunter2" not in str(raised.value)


def test_a_login_is_sent_over_tls_unless_told_otherwise_and_is_never_shown(load):
    settings = load(
        KAFKA__SASL_MECHANISM="PLAIN", KAFKA__SASL_USERNAME="u", KAFKA__SASL_PASSWORD="hunter2"
    )
    assert settings.kafka.protocol == "SASL_SSL"
    assert "hunter2" not in repr(settings) + settings.model_dump_json()


def test_the_manual_lists_exactly_the_settings_that_exist():
    page = (Path(__file__).parents[1] / "docs/settings.md").read_text()
    assert set(re.findall(r"^\| `(\w+\.\w+)` \|", page, re.MULTILINE)) == {
        f"{section}.{key}"
        for section, field in Settings.model_fields.items()
        for key in field.annotation.model_fields
    }
