"""Real brokers that replicate, behind a link whose speed can be set."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from hushwire.sandbox.broker import HOST, LocalBroker, free_port
from tests.stream.rig import eventually


class Link:
    """Forwards loopback ports. All connections share `rate` bytes a second in each direction."""

    def __init__(self):
        self.rate = None
        self._free_at = [0.0, 0.0]
        self._lock = threading.Lock()
        self._listeners = []

    def to(self, port):
        """A new port that leads to this one."""
        listener = socket.create_server((HOST, 0))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        self._listeners.append(listener)
        threading.Thread(target=self._accept, args=(listener, port), daemon=True).start()
        return listener.getsockname()[1]

    def close(self):
        for listener in self._listeners:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _accept(self, listener, port):
        with suppress(OSError):
            while near := listener.accept()[0]:
                threading.Thread(target=self._join, args=(near, port), daemon=True).start()

    def _join(self, near, port):
        with suppress(OSError), near, socket.create_connection((HOST, port)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=self._pump, args=(far, near, 1), daemon=True)
            back.start()
            self._pump(near, far, 0)
            back.join()

    def _pump(self, source, target, direction):
        with suppress(OSError):
            while data := source.recv(8 << 10 if self.rate else 1 << 18):
                if rate := self.rate:
                    with self._lock:
                        start = max(self._free_at[direction], time.monotonic())
                        self._free_at[direction] = due = start + len(data) / rate
                    time.sleep(max(due - time.monotonic(), 0))
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Cluster:
    """Each node is a broker and a controller, and holds a replica of every partition.

    Clients that are given `address` reach the brokers directly; with `linked`, only through `link`.
    """

    def __init__(self, size=3, properties=None):
        self.link, self.brokers = Link(), {}
        ports = iter(_free_ports(3 * size))
        voters = ",".join(f"{node}@{HOST}:{next(ports)}" for node in range(1, size + 1))
        linked = []
        for node in range(1, size + 1):
            direct, inner = next(ports), next(ports)
            linked.append(f"{HOST}:{self.link.to(inner)}")
            own = {
                "node.id": node,
                "controller.quorum.voters": voters,
                "listeners": f"PLAINTEXT://{HOST}:{direct},LINK://{HOST}:{inner}",
                "advertised.listeners": f"PLAINTEXT://{HOST}:{direct},LINK://{linked[-1]}",
                "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
                "LINK:PLAINTEXT",
                "default.replication.factor": size,
                "min.insync.replicas": size // 2 + 1,
                "offsets.topic.num.partitions": size,
                "offsets.topic.replication.factor": size,
                "transaction.state.log.num.partitions": size,
                "transaction.state.log.replication.factor": size,
                "transaction.state.log.min.isr": size // 2 + 1,
                # Kafka's own defaults, so that a failover takes as long as it does in production.
                "broker.heartbeat.interval.ms": 2000,
                "broker.session.timeout.ms": 9000,
            }
            self.brokers[node] = LocalBroker(direct, own | (properties or {}))
        self.address = ",".join(broker.address for broker in self.brokers.values())
        self.linked = ",".join(linked)

    def __enter__(self):
        try:
            with ThreadPoolExecutor() as threads:
                list(threads.map(LocalBroker.start, self.brokers.values()))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.link.close()
        for broker in self.brokers.values():
            broker.close()

    @contextmanager
    def frozen(self, node):
        process = psutil.Process(self.brokers[node].pid)
        process.suspend()
        try:
            yield
        finally:
            process.resume()

    def coordinator(self, name, kind="GROUP"):
        """The node that coordinates a group or, for "TRANSACTION", a transactional id."""
        with closing(KafkaAdminClient(bootstrap_servers=self.address)) as admin:
            return admin._manager.run(admin._find_coordinator_id, name, kind)

    def controller(self):
        with closing(KafkaAdminClient(bootstrap_servers=self.address)) as admin:
            return admin.describe_metadata_quorum()["topics"][0]["partitions"][0]["leader_id"]

    def heal(self):
        """Wait until every replica has caught up, so that the next fault loses no data."""

        def in_sync():
            time.sleep(0.2)
            with (
                suppress(KafkaError),
                closing(KafkaAdminClient(bootstrap_servers=self.address)) as admin,
            ):
                partitions = [p for topic in admin.describe_topics() for p in topic["partitions"]]
                return all(len(p["isr_nodes"]) == len(p["replica_nodes"]) for p in partitions)

        eventually(in_sync, 180)


def _free_ports(count):
    ports = set()
    while len(ports) < count:
        ports.add(free_port())
    return ports
