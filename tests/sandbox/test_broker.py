from contextlib import closing

import psutil
import pytest
from kafka import KafkaProducer

from hushwire.errors import HushwireError
from hushwire.sandbox.broker import LocalBroker


def test_a_topic_is_created_on_first_use(broker):
    with closing(KafkaProducer(bootstrap_servers=broker.address)) as producer:
        assert producer.send("made-on-first-use", b"hello").get(60).offset == 0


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
