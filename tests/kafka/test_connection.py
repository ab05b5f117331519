"""Hushwire's changes to kafka-python apply to its own clients, and to no others."""

import logging
import socket
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from hushwire.kafka import brokers
from hushwire.kafka.admin import Admin
from hushwire.kafka.errors import UnavailableError
from hushwire.sandbox.broker import free_port
from hushwire.settings.kafka import KafkaSettings

# In a process of its own, so that what an import does is seen too.
COMPARE_THE_LIBRARY = """
import sys
import kafka

def attributes():
    modules = [each for name, each in sys.modules.items() if name.split(".")[0] == "kafka"]
    classes = [each for module in modules for each in vars(module).values() if type(each) is type]
    return {
        (owner, name): value
        for owner in modules + classes
        for name, value in vars(owner).items()
        if callable(value)
    }

before = attributes()
from hushwire.kafka.admin import Admin
from hushwire.kafka.reader import Reader
from hushwire.kafka.writer import BatchWriter
from hushwire.settings.kafka import KafkaSettings

settings = KafkaSettings(bootstrap_servers=sys.argv[1])
with Admin(settings):
    Reader(settings).close()
    BatchWriter(settings).close()
after = attributes()
print([key for key, value in before.items() if after[key] is not value])
"""


def test_no_class_or_function_of_the_library_is_replaced(broker):
    command = [sys.executable, "-c", COMPARE_THE_LIBRARY, broker.address]
    assert subprocess.check_output(command, text=True).strip() == "[]"


def test_only_our_own_clients_read_their_sockets_our_way(kafka, broker, monkeypatch):
    readers, receive = set(), brokers._receive

    def spied(sock):
        readers.add(threading.current_thread().name)
        return receive(sock)

    monkeypatch.setattr(brokers, "_receive", spied)
    with Admin(kafka) as ours:
        ours.topic_names()
        with closing(KafkaAdminClient(bootstrap_servers=broker.address, client_id="host")) as hosts:
            hosts.list_topics()
    assert "kafka-io-hushwire" in readers
    assert "kafka-io-host" not in readers


@pytest.mark.parametrize("propagate", [True, False])
def test_the_librarys_logger_stays_as_the_host_set_it(propagate, monkeypatch):
    logger, seen = logging.getLogger("kafka"), []
    monkeypatch.setattr(logger, "propagate", propagate)

    class Hosts(logging.Handler):
        def emit(self, record):
            seen.append((logger.propagate, list(logger.handlers)))

    handlers = [Hosts()]
    monkeypatch.setattr(logger, "handlers", handlers[:])
    nobody = KafkaSettings(bootstrap_servers=f"127.0.0.1:{free_port()}", connect_seconds=0.3)
    with pytest.raises(UnavailableError, match="connection refused"):
        Admin(nobody)
    assert seen
    assert all(state == (propagate, handlers) for state in seen)
    assert (logger.propagate, logger.handlers) == (propagate, handlers)


def test_a_brokers_last_answer_is_read_before_its_disconnection():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"wrong password")
        theirs.close()
        assert brokers._receive(ours) == (b"wrong password", None)
        assert "closed" in str(brokers._receive(ours)[1])
