"""A worker's resident memory through a long backlog, and through ever new words.

    python -m benchmarks.memory

Exits 1 if it passes 500 MB, or if the last quarter's peak is 10% above the second's.
"""

import argparse
import random
import sys
import time
from contextlib import closing

import psutil

from hushwire.sandbox.broker import LocalBroker
from tests.stream.rig import ABUSE, KIND, Rig, comment

PARTITIONS, CHUNK = 6, 50_000
PROSE = f"{KIND}. I read the article again and the second source does not say what we claim. "
LETTERS = str.maketrans("0123456789", "bakodimuze")


def ordinary(number):
    draw = random.Random(number)
    return f"{ABUSE} {number}" if draw.random() < 0.15 else PROSE * draw.randint(1, 7)


def new_words(number):
    return " ".join(f"w{10 * number + place}".translate(LETTERS) for place in range(10))


def peaks(broker, text, comments, preset):
    """The highest resident size in megabytes during each quarter of the backlog."""
    with closing(Rig(broker.address, partitions=PARTITIONS)) as rig:
        for start in range(0, comments, CHUNK):
            numbers = range(start, min(start + CHUNK, comments))
            rig.flood([comment(number, text(number)) for number in numbers], PARTITIONS)
        worker = rig.launch("run", model={"preset": preset}, kafka={"consumer": {}})
        process, highest, done = psutil.Process(worker.process.pid), [0.0] * 4, 0
        while done < comments:
            done = worker.total("hushwire_comments_total")
            quarter = min(int(4 * done / comments), 3)
            highest[quarter] = max(highest[quarter], process.memory_info().rss / 1e6)
            time.sleep(0.1)
        return highest


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--comments", type=int, default=1_000_000)
    parser.add_argument("--preset", default="balanced")
    options = parser.parse_args()
    runs = {
        f"{options.comments:,} comments": ordinary,
        f"{10 * options.comments:,} distinct words": new_words,
    }
    passed = True
    with LocalBroker() as broker:
        for name, text in runs.items():
            found = peaks(broker, text, options.comments, options.preset)
            print(f"{name}: peak MB by quarter", *(f"{peak:.0f}" for peak in found), flush=True)
            passed &= max(found) < 500 and found[3] < 1.1 * found[1]
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
