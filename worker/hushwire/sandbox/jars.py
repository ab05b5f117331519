"""Apache Kafka's jars: downloaded once into the user's cache, against pinned checksums.

To pin another release, run `python -m hushwire.sandbox.jars VERSION`.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import pooch
from rich.console import Console
from rich.progress import track

from hushwire.errors import HushwireError

PINS = Path(__file__).with_name("jars.sha256")


def kafka_jars(pins: Path = PINS) -> list[Path]:
    """The pinned jars, each verified. Any number of processes may call this at once."""
    cache = os.environ.get("HUSHWIRE_CACHE_DIR") or pooch.os_cache("hushwire")
    folder = Path(cache).expanduser().resolve() / "kafka"
    jars, missing = [], []
    for line in pins.read_text().splitlines():
        digest, source = line.split()
        jar = folder / PurePosixPath(source).name
        jars.append(jar)
        if not jar.exists() or pooch.file_hash(jar) != digest:
            missing.append((source, digest, jar))
    if missing:
        console = Console(stderr=True)
        print(f"Downloading Apache Kafka, once, into {folder}", file=sys.stderr)
        with ThreadPoolExecutor(4) as pool:
            done = pool.map(lambda pin: _download(*pin), missing)
            hidden = not console.is_terminal
            list(track(done, "Jars", len(missing), console=console, transient=True, disable=hidden))
    return jars


def _download(source: str, digest: str, jar: Path) -> None:
    from jgo.constants import MAVEN_CENTRAL_URL
    from jgo.util import http

    repository = os.environ.get("HUSHWIRE_MAVEN_MIRROR") or MAVEN_CENTRAL_URL

    def transfer(url: str, draft: str, _: pooch.Pooch) -> None:
        response = http.get(url, timeout=30)  # It waits and retries when Maven limits the rate.
        if not response.ok:
            raise ValueError(f"it answered HTTP {response.status_code} for {jar.name}.")
        Path(draft).unlink()  # Pooch's own draft is readable by its owner alone.
        Path(draft).write_bytes(response.content)

    url = f"{repository.rstrip('/')}/{source}"
    store = pooch.Pooch(jar.parent, "", registry={jar.name: digest}, urls={jar.name: url})
    # A mirror's address may hold a password, which Pooch's log and the HTTP errors would repeat.
    pooch.get_logger().addFilter(others := lambda record: url not in record.getMessage())
    try:
        store.fetch(jar.name, downloader=transfer)
    except (OSError, ValueError) as error:
        cause = f"{type(error).__name__}." if isinstance(error, OSError) else error
        raise HushwireError(
            f"cannot download Kafka from {repository.rpartition('@')[2]}: {cause} "
            "To download from another Maven repository, set HUSHWIRE_MAVEN_MIRROR."
        ) from None
    finally:
        pooch.get_logger().removeFilter(others)


def _pin(version: str) -> None:
    import jgo

    wanted = f"org.apache.kafka:kafka_2.13:{version}+org.slf4j:slf4j-simple:1.7.36"
    lines = [
        f"{pooch.file_hash(jar.resolve())}  {jar.component.path_prefix.as_posix()}/{jar.filename}\n"
        for jar in jgo.resolve(wanted)
    ]
    PINS.write_text("".join(lines))


if __name__ == "__main__":
    _pin(sys.argv[1])
