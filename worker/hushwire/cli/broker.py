from typing import Annotated

import typer


def command(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Loopback port; 0 picks a free one.")
    ] = 9092,
) -> None:
    """Run a local Apache Kafka until stopped. Its data is deleted then."""
    from hushwire.runtime.signals import until_stopped
    from hushwire.sandbox.broker import LocalBroker

    with until_stopped(), LocalBroker(port) as broker:
        print(f"Kafka is ready at {broker.address}. Stop it with Ctrl-C.", flush=True)
        broker.wait()
