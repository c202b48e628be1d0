"""A real OPC UA server in a thread of its own, which can be stopped and started again."""

import asyncio
import threading
from datetime import UTC, datetime, timedelta

from asyncua import Server, ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

PASSWORD = "ua-s3cret"
NAMESPACE = "http://plant.test/UA/"


class Plant:
    """Its variables are "ns=2;s=GT1.<tag>". Clients may not write to them."""

    def __init__(self, port, tags, history=False, keys=None):
        self.logins = 0
        self.address = f"opc.tcp://127.0.0.1:{port}"
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._run(self._build(tags, history, keys))
        self.start()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _build(self, tags, history, keys):
        self._server = server = Server(user_manager=self if keys else None)
        await server.init()
        server.set_endpoint(self.address)
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        if keys:
            server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
            await server.load_certificate(keys[0])
            await server.load_private_key(keys[1])
        assert await server.register_namespace(NAMESPACE) == 2
        add = server.nodes.objects.add_variable_with_id
        self._nodes = {
            tag: await add(ua.NodeId(f"GT1.{tag}", 2), ua.QualifiedName(tag, 2), ua.Variant.from_python(0.0))
            for tag in tags
        }
        self._archive = server.iserver.history_manager.storage
        self._archive.max_history_data_response_size = 100  # so that clients must follow continuation points
        for node in self._nodes.values():
            await node.set_attr_bit(ua.AttributeIds.UserAccessLevel, ua.AccessLevel.HistoryRead)  # even without history
        for node in self._nodes.values() if history else ():
            await node.set_attr_bit(ua.AttributeIds.AccessLevel, ua.AccessLevel.HistoryRead)
            await self._archive.new_historized_node(node.nodeid, None)

    def get_user(self, iserver, username=None, password=None, certificate=None):
        self.logins += 1
        return User(UserRole.User) if (username, password) == ("reader", PASSWORD) else None

    def start(self):
        self._run(self._server.start())

    def stop(self):
        self._run(self._server.stop())

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def answer_history(self, answer):
        """Let `answer(tag, parameters)` give the status, values and continuation point of each history read."""

        async def read_history(parameters):
            status, values, point = answer(parameters.NodesToRead[0].NodeId.Identifier[4:], parameters)
            body = ua.ExtensionObject() if values is None else ua.HistoryData(values)
            return [ua.HistoryReadResult(ua.StatusCode(getattr(ua.StatusCodes, status)), point, body)]

        self._server.iserver.history_manager.read_history = read_history

    def distrust_clients(self):
        async def refuse(*_):
            raise ServiceError(ua.StatusCodes.BadSecurityChecksFailed)

        self._server.set_certificate_validator(refuse)

    def set(self, tag, value, status=ua.StatusCodes.Good):
        self._run(self._nodes[tag].write_data_value(ua.DataValue(ua.Variant.from_python(value), ua.StatusCode(status))))

    def archive(self, frame):
        """Add rows with a `time` column to the history."""

        async def add():
            for row in frame.iter_rows(named=True):
                for tag, node in self._nodes.items():
                    value = ua.DataValue(ua.Variant.from_python(row[tag]), SourceTimestamp=row["time"])
                    await self._archive.save_node_value(node.nodeid, value)

        self._run(add())


def make_keys(folder, name, password=None):
    """The paths of a new self-signed certificate and of its key."""
    key = rsa.generate_private_key(65537, 2048)
    subject, now = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.UniformResourceIdentifier(f"urn:{name}")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    paths = folder / f"{name}.der", folder / f"{name}.pem"
    paths[0].write_bytes(certificate.public_bytes(serialization.Encoding.DER))
    paths[1].write_bytes(key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock))
    return paths
