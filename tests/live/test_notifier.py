"""Alerts through Apprise, to a mail server and a chat service on loopback."""

import json
import logging
import ssl
from email import message_from_bytes, policy

import pytest
import trustme

pytest.importorskip("apprise")
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from gaspath.domain.errors import InputError
from gaspath.live.delivery import AddressRefusedError, Alert, DeliveryError, EventRefusedError
from gaspath.live.secrets import MAIL_PASSWORD
from gaspath.live.webhook import receiver_at

pytestmark = [pytest.mark.usefixtures("loopback_only"), pytest.mark.filterwarnings("ignore:Session.login_data")]
EVENT = Alert("e1", json.dumps({"text": "GT1 <b>Süd</b>: finding opened: bleed leak. About 3 % is lost."}))
OPTIONS = "from=gaspath@plant.test&to=shift@plant.test"


class Mailbox:
    def __init__(self):
        self.messages, self.logins, self.to_recipient, self.to_data = [], [], None, "250 OK"

    def __call__(self, server, session, envelope, mechanism, login):
        self.logins.append(login.password)
        return AuthResult(success=login.password == b"mail-s3cret", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.to_recipient or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return self.to_data


@pytest.fixture
def mail(port, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.getfqdn", lambda *_: "plant.test")  # smtplib would look up this machine's name
    authority, tls, box = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Mailbox()
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    server = Controller(box, "127.0.0.1", port, tls_context=tls, authenticator=box, auth_exclude_mechanism=["LOGIN"])
    server.start()
    box.address = f"127.0.0.1:{port}?{OPTIONS}"
    yield box
    server.stop()


def test_mail_goes_through_a_relay_and_its_text_stays_text(mail):
    receiver_at(f"mailto://{mail.address}").post(EVENT)
    [(recipients, message)] = mail.messages
    assert (recipients, message["Subject"]) == (["shift@plant.test"], "GT1 <b>Süd</b>: finding opened: bleed leak")
    assert "About 3 % is lost." in message.get_body("plain").get_content()
    assert not any("<b>" in part.get_content() for part in message.walk() if part.get_content_type() == "text/html")


def test_a_login_is_encrypted_and_a_wrong_one_is_tried_once(mail, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    logging.getLogger("mail.log").setLevel(logging.ERROR)  # the server's own
    monkeypatch.setenv(MAIL_PASSWORD, "wrong-s3cret")
    with pytest.raises(InputError, match="mailtos"):
        receiver_at(f"mailto://me@{mail.address}")
    receiver = receiver_at(f"mailtos://me@{mail.address}")
    for _ in range(3):
        with pytest.raises(DeliveryError, match=MAIL_PASSWORD) as caught:
            receiver.post(EVENT)
    assert mail.logins == [b"wrong-s3cret"]
    monkeypatch.delenv(MAIL_PASSWORD)
    receiver_at(f"mailtos://me:mail-s3cret@{mail.address}").post(EVENT)
    assert len(mail.messages) == 1
    assert "s3cret" not in caplog.text + str(caught.value)


@pytest.mark.parametrize(
    ("step", "reply", "kind"),
    [
        ("to_data", "451 Try later", DeliveryError),
        ("to_data", "554 Looks like spam", EventRefusedError),
        ("to_recipient", "450 Mailbox busy", DeliveryError),
        ("to_recipient", "550 No such mailbox", AddressRefusedError),
    ],
)
def test_a_mail_servers_refusals_are_told_apart(mail, step, reply, kind):
    setattr(mail, step, reply)
    with pytest.raises(DeliveryError, match=reply[4:]) as caught:
        receiver_at(f"mailto://{mail.address}").post(EVENT)
    assert type(caught.value) is kind


def test_another_service_is_reached_and_its_status_is_heeded(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    service = receiver_at(receiver.url.replace("http://", "json://"))
    receiver.answers = [422, 302]
    with pytest.raises(EventRefusedError, match="422") as caught:
        service.post(EVENT)
    with pytest.raises(DeliveryError, match="302"):
        service.post(EVENT)
    service.post(EVENT)
    assert len(receiver.requests) == 3 and "bleed leak" in receiver.taken[0]["message"]
    assert "s3cret" not in str(caught.value) + caplog.text


@pytest.mark.parametrize("address", ["nosuch://s3cret/s3cret", f"mailtos://me:a@s3cret@127.0.0.1?{OPTIONS}"])
def test_a_bad_address_is_refused_without_being_shown(address, caplog):
    with pytest.raises(InputError, match="mailtos://USER@HOST") as caught:
        receiver_at(address)
    assert "s3cret" not in str(caught.value) + caplog.text
