"""Apache Kafka's jars: downloaded once into the user's cache, against pinned checksums.

To pin another release, run `python -m hushwire.sandbox.jars VERSION`.
"""

import hashlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import track

from hushwire.errors import HushwireError

PINS = Path(__file__).with_name("jars.sha256")
_MIRROR_HINT = "To download from another Maven repository, set HUSHWIRE_MAVEN_MIRROR."


def kafka_jars(pins: Path = PINS) -> list[Path]:
    """The pinned jars, each verified. Any number of processes may call this at once."""
    cache = os.environ.get("HUSHWIRE_CACHE_DIR") or user_cache_path("hushwire")
    folder = Path(cache).expanduser().resolve() / "kafka"
    jars, missing = [], []
    for line in pins.read_text().splitlines():
        digest, source = line.split()
        jar = folder / PurePosixPath(source).name
        jars.append(jar)
        if not jar.exists() or _sha256(jar.read_bytes()) != digest:
            missing.append((source, digest, jar))
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
        console = Console(stderr=True)
        print(f"Downloading Apache Kafka, once, into {folder}", file=sys.stderr)
        with ThreadPoolExecutor(4) as pool:
            done = pool.map(lambda pin: _download(*pin), missing)
            hidden = not console.is_terminal
            list(track(done, "Jars", len(missing), console=console, transient=True, disable=hidden))
    return jars


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _download(source: str, digest: str, jar: Path) -> None:
    from jgo.constants import MAVEN_CENTRAL_URL
    from jgo.util import http

    repository = os.environ.get("HUSHWIRE_MAVEN_MIRROR") or MAVEN_CENTRAL_URL
    # A mirror's address may hold a password, and the library's messages repeat the address.
    place = repository.rpartition("@")[2]
    try:
        response = http.get(f"{repository.rstrip('/')}/{source}", timeout=30)
    except OSError as error:
        cause = type(error).__name__
        raise HushwireError(
            f"cannot download Kafka from {place}: {cause}. {_MIRROR_HINT}"
        ) from None
    if not response.ok:
        raise HushwireError(
            f"{place} answered HTTP {response.status_code} for {jar.name}. {_MIRROR_HINT}"
        )
    if _sha256(response.content) != digest:
        raise HushwireError(f"{jar.name} from {place} has the wrong checksum. {_MIRROR_HINT}")
    with tempfile.TemporaryDirectory(dir=jar.parent) as staging:
        staged = Path(staging, jar.name)
        staged.write_bytes(response.content)
        staged.replace(jar)


def _pin(version: str) -> None:
    import jgo

    wanted = f"org.apache.kafka:kafka_2.13:{version}+org.slf4j:slf4j-simple:1.7.36"
    lines = [
        f"{_sha256(jar.resolve().read_bytes())}  "
        f"{jar.component.path_prefix.as_posix()}/{jar.filename}\n"
        for jar in jgo.resolve(wanted)
    ]
    PINS.write_text("".join(lines))


if __name__ == "__main__":
    _pin(sys.argv[1])
