from contextlib import closing
from pathlib import Path

import psutil
import pytest
from kafka import KafkaConsumer, KafkaProducer

from hushwire.errors import HushwireError
from hushwire.sandbox.broker import LocalBroker


def test_records_survive_a_crash_and_nothing_survives_the_block():
    with LocalBroker() as kafka:
        with closing(KafkaProducer(bootstrap_servers=kafka.address)) as producer:
            producer.send("made-on-first-use", b"kept").get(60)
        kafka.kill()
        assert kafka.pid is None
        kafka.start()
        java = psutil.Process(kafka.pid)
        folder = Path(java.cwd())
        consumer = KafkaConsumer(
            "made-on-first-use", bootstrap_servers=kafka.address, auto_offset_reset="earliest"
        )
        with closing(consumer):
            assert next(consumer).value == b"kept"
    assert not java.is_running()
    assert not folder.exists()


def test_it_listens_on_loopback_only(broker):
    sockets = psutil.Process(broker.pid).net_connections()
    hosts = {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"}
    assert hosts == {"127.0.0.1"}
    with pytest.raises(HushwireError, match="loopback only"):
        LocalBroker(properties={"listeners": "PLAINTEXT://:9092"})


def test_a_port_in_use_is_named(broker):
    with pytest.raises(HushwireError, match=f"{broker.address}: address already in use"):
        LocalBroker(broker.port)


def test_a_bad_property_is_reported_in_kafkas_words():
    with (
        pytest.raises(HushwireError, match=r"num\.partitions"),
        LocalBroker(properties={"num.partitions": "many"}),
    ):
        pass
