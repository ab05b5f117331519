"""Starts and failovers on three brokers: `python3 dev.py bench starts [frozen|first|kills]`.

The workers have default settings, and are threads of this process. That way they start within
milliseconds of a fault, and of each other.
"""

import argparse
import logging
import statistics
import time
from contextlib import ExitStack

from hushwire_export.quality.tables import markdown_table
from tests.stream.cluster import Cluster
from tests.stream.rig import MODES, InThread, Rig, Spied, comment, eventually, fast

_PARTITIONS = 6
_STARTS = 20
_KILLS = 4
_PREFERRED_LEADERS = 0  # A kind of election, which spreads the coordinators again.
_DEFAULTS = {"consumer": {}}
_BROKER_DEFAULTS = {"transaction.abort.timed.out.transaction.cleanup.interval.ms": 10_000}
"""Both in place of the tests' impatient settings."""
Row = list[object]


def _judged(worker: InThread) -> float:
    return worker.count("comments_total", "review")


def _new_rig(cluster: Cluster, mode: str, comments: int = _PARTITIONS) -> Rig:
    rig = Rig(cluster.address, mode, _PARTITIONS)
    rig.flood([comment(n) for n in range(comments)], _PARTITIONS)
    return rig


def _start(groups: list[list[InThread]]) -> list[float | None]:
    """For each group, the seconds until every comment is committed; None if a worker exited."""
    began, seconds = time.monotonic(), {}

    def settled() -> bool:
        for number, group in enumerate(groups):
            if errors := [worker.error for worker in group if worker.error]:
                seconds[number] = None
                logging.error("a start failed: %s", errors[0])
                for worker in group:
                    worker.error = None
            elif sum(map(_judged, group)) >= _PARTITIONS and all(w.health.ready for w in group):
                seconds.setdefault(number, time.monotonic() - began)
        return len(seconds) == len(groups)

    with ExitStack() as stack:
        for group in groups:
            for worker in group:
                stack.enter_context(worker.running())
        eventually(settled, 120)
    return list(seconds.values())


def _row(name: str, seconds: list[float | None]) -> Row:
    good = [each for each in seconds if each is not None]
    times = [f"{pick(good):.1f}" if good else "" for pick in (statistics.median, max)]
    return [name, len(seconds), len(good), *times]


def frozen(cluster: Cluster) -> list[Row]:
    """Each freeze is met by two new groups, one in each mode, and lasts until both have started."""
    seconds = []
    for turn in range(_STARTS // len(MODES)):
        groups = [[_new_rig(cluster, mode).worker(kafka=_DEFAULTS)] for mode in MODES]
        cluster.heal()
        with cluster.frozen(turn % 3 + 1):
            seconds += _start(groups)
        cluster.heal()
    return [_row("A start just as a broker freezes", seconds)]


def first(cluster: Cluster) -> list[Row]:
    seconds = []
    for turn in range(_STARTS):
        rig = _new_rig(cluster, MODES[turn % 2])
        seconds += _start([[rig.worker(kafka=_DEFAULTS) for _ in range(3)]])
    return [_row("A first start by three workers at once", seconds)]


def _kill(cluster: Cluster, kind: str) -> tuple[float, bool]:
    """The seconds until both of two busy workers commit again, and if the controller died too."""
    rig = _new_rig(cluster, "exactly-once", comments=30_000)
    slow = Spied(lambda texts: time.sleep(0.005 * len(texts)))
    workers = [rig.worker(slow, kafka=_DEFAULTS) for _ in range(2)]
    with workers[0].running(), workers[1].running():
        eventually(lambda: all(map(_judged, workers)))
        cluster.heal()
        name = rig.name if kind == "GROUP" else f"{rig.name}-{workers[0].worker._name}"
        node, controller = cluster.coordinator(name, kind), cluster.controller()
        killed_at = time.monotonic()
        cluster.brokers[node].kill()
        time.sleep(2)  # A commit that was already under way is no recovery.
        stalled = [_judged(worker) for worker in workers]
        eventually(lambda: all(_judged(w) > n for w, n in zip(workers, stalled, strict=True)), 120)
        seconds = time.monotonic() - killed_at
    cluster.brokers[node].start()
    cluster.heal()
    with rig.admin() as admin:
        admin.elect_leaders(_PREFERRED_LEADERS, raise_errors=False)
    ids = rig.ids()
    assert len(ids) == len(set(ids)) == rig.committed(), "a verdict was lost or repeated"
    return seconds, node == controller


def kills(cluster: Cluster) -> list[Row]:
    rows = []
    for kind in ("GROUP", "TRANSACTION"):
        seconds, controllers = zip(*(_kill(cluster, kind) for _ in range(_KILLS)), strict=True)
        name = f"The {kind.lower()} coordinator killed ({sum(controllers)} also the controller)"
        rows.append(_row(name, list(seconds)))
    return rows


def main() -> None:
    parts = {part.__name__: part for part in (first, frozen, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    fast()
    with Cluster(properties=_BROKER_DEFAULTS) as cluster:
        rows = [row for name in ([chosen] if chosen else parts) for row in parts[name](cluster)]
    print(markdown_table(["Trial", "Tried", "Succeeded", "Median, s", "Longest, s"], rows))


if __name__ == "__main__":
    main()
