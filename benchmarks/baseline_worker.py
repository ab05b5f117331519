"""The worker that a competent team would write in a day, to measure ours against.

python -m benchmarks.baseline_worker SERVERS GROUP INPUT_TOPIC OUTPUT_TOPIC
"""

import json
import sys

from confluent_kafka import Consumer, Producer
from profanity_check import predict_prob


def main(servers: str, group: str, source: str, target: str) -> None:
    consumer = Consumer(
        {
            "bootstrap.servers": servers,
            "group.id": group,
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
        }
    )
    producer = Producer({"bootstrap.servers": servers, "enable.idempotence": True})
    consumer.subscribe([source])
    while True:
        messages = [message for message in consumer.consume(5000, 0.1) if not message.error()]
        if not messages:
            continue
        comments = [json.loads(message.value()) for message in messages]
        scores = predict_prob([comment["text"] for comment in comments]).tolist()
        for message, comment, score in zip(messages, comments, scores, strict=True):
            if score >= 0.5:
                producer.produce(target, json.dumps(comment | {"score": score}), message.key())
        producer.flush()
        consumer.commit(asynchronous=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
