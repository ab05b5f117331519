"""TLS, SASL and permissions, against a real broker with a listener for each."""

import base64
import datetime
import ipaddress
import json
import time
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from hushwire.errors import HushwireError
from hushwire.sandbox.broker import LocalBroker, free_port
from tests.stream.rig import Rig, comment, eventually

pytestmark = pytest.mark.xdist_group("secured-broker")
PASSWORD = "correct-horse"
LOGIN = "org.apache.kafka.common.security"


def self_signed(path, password=None):
    """Write a certificate for 127.0.0.1 to `path`.crt, and with its key to `path`.pem."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, path.name)])
    day = datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    lock = serialization.NoEncryption()
    if password:
        lock = serialization.BestAvailableEncryption(password.encode())
    private = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    path.with_suffix(".crt").write_bytes(signed.public_bytes(serialization.Encoding.PEM))
    path.with_suffix(".pem").write_bytes(private + path.with_suffix(".crt").read_bytes())


def token():
    """An unsigned JWT, which the broker's built-in validator accepts."""
    issued = time.time() - 5  # The validator allows no skew between our clock and its own.
    parts = [{"alg": "none"}, {"sub": "worker", "iat": issued, "exp": issued + 600}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts]
    return b".".join([*encoded, b""]).decode()


def no_token():
    raise RuntimeError(f"the client secret {PASSWORD} has expired")


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name, password in [("broker", None), ("client", PASSWORD), ("stranger", None)]:
        self_signed(folder / name, password)
    (folder / "password").write_text(f"{PASSWORD}\n")
    plain, mutual, sasl = free_port(), free_port(), free_port()
    jaas = "listener.name.sasl_ssl.{}.sasl.jaas.config".format
    properties = {
        "listeners": f"PLAINTEXT://127.0.0.1:{plain},SSL://127.0.0.1:{mutual},"
        f"SASL_SSL://127.0.0.1:{sasl}",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "client.crt",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        jaas("plain"): f'{LOGIN}.plain.PlainLoginModule required user_worker="{PASSWORD}";',
        jaas("scram-sha-256"): f"{LOGIN}.scram.ScramLoginModule required;",
        jaas("scram-sha-512"): f"{LOGIN}.scram.ScramLoginModule required;",
        jaas("oauthbearer"): f"{LOGIN}.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker";',
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:worker;User:CN=client",
    }
    users = dict.fromkeys(["worker", "limited", "revoked"], PASSWORD)
    with LocalBroker(plain, properties, users) as broker:
        trust = {"ssl_ca_file": folder / "broker.crt", "connect_seconds": 30}
        yield SimpleNamespace(
            broker=broker,
            folder=folder,
            mutual=trust | {"bootstrap_servers": f"127.0.0.1:{mutual}"},
            sasl=trust | {"bootstrap_servers": f"127.0.0.1:{sasl}"},
        )


def login(secured, mechanism="SCRAM-SHA-512", user="worker", **changes):
    user = {"sasl_username": user, "sasl_password_file": secured.folder / "password"}
    return secured.sasl | user | {"sasl_mechanism": mechanism} | changes


def test_each_way_of_logging_in_moderates_a_comment(secured):
    rig = Rig(secured.broker.address)
    ways = [
        login(secured, "PLAIN", sasl_password=PASSWORD, sasl_password_file=None),
        login(secured, "SCRAM-SHA-256"),
        login(secured, "SCRAM-SHA-512", delivery="exactly-once"),
        secured.sasl
        | {"sasl_mechanism": "OAUTHBEARER", "sasl_token_provider": f"{__name__}:token"},
        secured.mutual
        | {"ssl_cert_file": secured.folder / "client.pem", "ssl_key_password": PASSWORD},
    ]
    for number, kafka in enumerate(ways):
        rig.send(comment(number))
        rig.drain(kafka=kafka)
    assert rig.ids() == list(range(len(ways)))


def test_a_refused_connection_names_its_cause_and_no_secret(secured, caplog):
    rig, folder, quick = Rig(secured.broker.address), secured.folder, {"connect_seconds": 1.5}
    by_name = secured.sasl["bootstrap_servers"].replace("127.0.0.1", "localhost")
    oauth = {"sasl_mechanism": "OAUTHBEARER", "sasl_token_provider": f"{__name__}:no_token"}
    refusals = {
        "authentication failed": login(
            secured, sasl_password=f"{PASSWORD}!", sasl_password_file=None
        ),
        "certificate verify failed": login(secured, ssl_ca_file=folder / "stranger.crt"),
        "self.signed certificate": login(secured, ssl_ca_file=None),
        "Hostname mismatch": login(secured, bootstrap_servers=by_name),
        "cannot reach Kafka .* over SSL": secured.mutual | quick,
        "needs kafka.ssl_key_password": secured.mutual | {"ssl_cert_file": folder / "client.pem"},
        "sasl_token_provider raised RuntimeError": secured.sasl | oauth | quick,
    }
    for cause, kafka in refusals.items():
        with pytest.raises(HushwireError, match=cause) as raised:
            rig.drain(kafka=kafka)
        assert PASSWORD not in str(raised.value) + caplog.text


def test_each_missing_permission_is_named_and_the_documented_ones_suffice(secured):
    rig = Rig(secured.broker.address, "exactly-once")
    rig.send(comment(1))

    def refusal():
        try:
            rig.drain(kafka=login(secured, user="limited"))
        except HushwireError as error:
            return str(error)
        return "none"

    def allow(operation, kind, *names):
        patterns = [
            ResourcePattern(ResourceType[kind], name, ACLResourcePatternType.PREFIXED)
            for name in names
        ]
        grant = ("User:limited", "*", ACLOperation[operation], ACLPermissionType.ALLOW)
        with rig.admin() as admin:
            admin.create_acls([ACL(*grant, pattern) for pattern in patterns])

    def next_refusal_says(words):
        eventually(lambda: words in refusal(), 20)  # A grant takes a moment to apply.

    next_refusal_says(f'needs READ permission on the topic "{rig.input}"')
    allow("READ", "TOPIC", rig.input)
    next_refusal_says(f'needs WRITE permission on the topic "{rig.flagged}"')
    allow("WRITE", "TOPIC", rig.flagged, rig.dead)
    next_refusal_says("CREATE permission")
    rig.create(rig.flagged, max_message_bytes=3000)
    rig.create(rig.dead)
    next_refusal_says("READ permission on the group")
    allow("READ", "GROUP", rig.name)
    next_refusal_says("WRITE permission on transactional ids")
    allow("WRITE", "TRANSACTIONAL_ID", rig.name)
    # This user may not read the topic's size limit, so the worker has to find it out.
    rig.send(*map(comment, range(2, 12)))
    next_refusal_says("none")
    assert rig.ids() == list(range(1, 12))


def test_a_refused_idempotent_write_ends_the_worker_with_its_cause(secured):
    rig = Rig(secured.broker.address)

    def allow(operation, kind):
        pattern = ResourcePattern(ResourceType[kind], rig.name, ACLResourcePatternType.PREFIXED)
        return ACL("User:revoked", "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern)

    writing = allow("WRITE", "TOPIC")
    rig.drain()
    with rig.admin() as admin:
        admin.create_acls([allow("READ", "TOPIC"), allow("READ", "GROUP"), writing])
        eventually(lambda: admin.describe_acls(writing)[0])
        worker = rig.worker(kafka=login(secured, user="revoked"))
        with pytest.raises(HushwireError, match="IDEMPOTENT_WRITE"), worker.running():
            eventually(lambda: worker.health.ready)
            admin.delete_acls([writing])  # Kafka lets whoever may write some topic be idempotent.
            eventually(lambda: not admin.describe_acls(writing)[0])
            rig.send(comment(1))
            eventually(lambda: worker.error, 15)


def test_a_worker_without_its_broker_is_live_but_not_ready_and_then_recovers(secured):
    rig = Rig(secured.broker.address)
    with rig.worker(worker={"stuck_seconds": 3}).running() as worker:
        eventually(lambda: worker.health.ready and worker.lag())
        secured.broker.kill()
        eventually(lambda: not worker.health.ready)
        time.sleep(1)
        assert worker.health.live
        secured.broker.start()
        rig.send(comment(1))
        eventually(lambda: worker.health.ready and worker.count("comments_total", "review"))
