import json
import logging

import pytest

from gaspath.domain.errors import InputError
from gaspath.live.delivery import Alert, DeliveryError
from gaspath.live.secrets import WEBHOOK_TOKEN
from gaspath.live.webhook import Webhook

pytestmark = pytest.mark.usefixtures("loopback_only")


def test_the_token_and_the_id_are_sent(receiver, monkeypatch):
    monkeypatch.setenv(WEBHOOK_TOKEN, "t0ken")
    Webhook(receiver.url).post(Alert("e1", '{"a": 1}'))
    [(_, headers, body)] = receiver.requests
    assert (headers["Authorization"], headers["Idempotency-Key"], body) == ("Bearer t0ken", "e1", {"a": 1})


@pytest.mark.parametrize("status", [302, 404, 503])
def test_only_success_counts_and_redirects_are_not_followed(receiver, status):
    receiver.answers = [status]
    with pytest.raises(DeliveryError, match=str(status)) as caught:
        Webhook(receiver.url).post(Alert("e1", "{}"))
    assert len(receiver.requests) == 1
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("url", ["127.0.0.1/s3cret", "http://me:s3cret@127.0.0.1/", "http://127.0.0.1/a s3cret"])
def test_a_bad_address_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match="The webhook") as caught:
        Webhook(url)
    assert "s3cret" not in str(caught.value)


EVENT = Alert("e1", json.dumps({"event": "opened", "text": "<!channel> [GT1](x) & co"}))


def at(receiver, path):
    return Webhook(f"http://127.0.0.1:{receiver.server_port}{path}")


@pytest.mark.parametrize(
    "path",
    [
        "/workflows/6a1/triggers/manual/paths/invoke?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sig=a-b",
        "/powerautomate/automations/direct/workflows/6a1/triggers/manual/paths/invoke?api-version=1&sig=a",
        "/webhookb2/6a1@7b2/IncomingWebhook/8c3/9d4",
    ],
)
def test_teams_gets_a_card_beside_the_event(receiver, path):
    at(receiver, path).post(EVENT)
    [(asked, _, body)] = receiver.requests
    [attachment] = body["attachments"]
    assert (asked, body["type"], body["event"]) == (path, "message", "opened")
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["type"] == "AdaptiveCard"
    assert attachment["content"]["body"][0]["inlines"] == [{"type": "TextRun", "text": "<!channel> [GT1](x) & co"}]


def test_slack_gets_text_that_can_mention_nobody(receiver):
    at(receiver, "/services/T012/B345/s3cret").post(EVENT)
    assert receiver.taken == [{"event": "opened", "text": "&lt;!channel&gt; [GT1](x) &amp; co", "mrkdwn": False}]


def test_the_path_is_in_no_error_and_no_log(receiver, port, caplog):
    caplog.set_level(logging.DEBUG)
    Webhook(receiver.url).post(EVENT)
    with pytest.raises(DeliveryError, match="refused") as caught:
        Webhook(f"http://127.0.0.1:{port}/s3cret?sig=s3cret").post(EVENT)
    assert "s3cret" not in str(caught.value) + caplog.text
