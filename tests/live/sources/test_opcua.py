import asyncio
import logging
import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

pytest.importorskip("asyncua")
from asyncua import ua
from asyncua.common.utils import ServiceError

from gaspath.domain.clock import to_micros
from gaspath.domain.errors import InputError
from gaspath.live.login import LoginRefusedError
from gaspath.live.secrets import KEY_PASSWORD, SOURCE_PASSWORD
from gaspath.live.sources.feed import Marks, SourceUnavailableError
from gaspath.live.sources.kinds import OpcUaSource
from gaspath.live.sources.opcua import OpcUaServer
from gaspath.live.sources.tags import TagFeed
from tests.live.conftest import free_port
from tests.live.sources.reading import read_all, values_of
from tests.live.ua_server import NAMESPACE, PASSWORD, Plant, make_keys

START = datetime(2025, 1, 1, tzinfo=UTC)


def feed(options, tags, flags=()):
    return TagFeed(OpcUaServer(options, tags), to_micros(START), flags)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    ours, theirs = make_keys(folder, "client", "key-s3cret"), make_keys(folder, "server")
    plant = Plant(free_port(), ["MW", "T3"], keys=theirs)
    yield plant, OpcUaSource(plant.address, "ns=2;s=GT1.", "reader", *ours, theirs[0])
    plant.close()


@pytest.fixture(autouse=True)
def passwords(monkeypatch, caplog):
    monkeypatch.setenv(SOURCE_PASSWORD, PASSWORD)
    monkeypatch.setenv(KEY_PASSWORD, "key-s3cret")
    caplog.set_level(logging.DEBUG)


def test_current_values_are_kept_until_stored_and_bad_ones_are_missing(secured, caplog):
    plant, options = secured
    server = feed(options, ["MW", "T3"])
    plant.set("MW", 41.5)
    plant.set("T3", 400.0, ua.StatusCodes.UncertainLastUsableValue)
    [([first], mark, *_)] = server.read(Marks())
    assert first["value"][0] == 41.5 and math.isinf(first["value"][1])
    assert abs((datetime.now(UTC) - first["time"][0]).total_seconds()) < 60
    plant.set("MW", 42.0)
    assert next(server.read(Marks())).pieces[0].filter(tag="MW")["value"].to_list() == [41.5, 42.0]
    assert next(server.read(mark)).pieces[0].filter(tag="MW")["value"].to_list() == [42.0, 42.0]
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    ("variable", "cause"), [(SOURCE_PASSWORD, "BadUserAccessDenied"), (KEY_PASSWORD, KEY_PASSWORD)]
)
def test_a_wrong_password_is_the_users_to_mend(secured, monkeypatch, variable, cause):
    _, options = secured
    monkeypatch.setenv(variable, "wrong-s3cret")
    with pytest.raises(InputError, match=cause) as caught:
        list(feed(options, ["MW"]).read(Marks()))
    assert "s3cret" not in str(caught.value)


def test_a_server_with_another_certificate_is_not_read(secured):
    _, options = secured
    options = replace(options, timeout=timedelta(seconds=1))
    with pytest.raises(SourceUnavailableError, match=r"did not answer.*client\.\w+ is its present certificate"):
        list(feed(replace(options, server_certificate=options.certificate), ["MW"]).read(Marks()))


def test_an_unknown_node_is_named(secured):
    _, options = secured
    with pytest.raises(SourceUnavailableError, match='"MVA" is not a variable'):
        list(feed(options, ["MVA"]).read(Marks()))


@pytest.mark.parametrize(
    ("credentials", "options", "cure"),
    [
        ("", {}, "--node-prefix"),
        ("", {"user": "reader"}, "--allow-unencrypted-password"),
        ("", {"certificate": "ours.der"}, "--server-certificate"),
        ("reader:s3cret@", {}, SOURCE_PASSWORD),
    ],
)
def test_unsafe_or_incomplete_options_are_refused_before_connecting(port, credentials, options, cure):
    with pytest.raises(InputError, match=cure):
        feed(OpcUaSource(f"opc.tcp://{credentials}127.0.0.1:{port}", **options), ["MW"])


def test_a_wrong_password_is_tried_once(secured, monkeypatch):
    plant, options = secured
    monkeypatch.setenv(SOURCE_PASSWORD, "wrong")
    server, before = feed(options, ["MW"]), plant.logins
    for _ in range(3):
        with pytest.raises(LoginRefusedError, match="BadUserAccessDenied"):
            read_all(server)
    assert plant.logins == before + 1


def test_a_client_that_the_server_does_not_trust_is_told_what_to_do(secured):
    plant, options = secured
    plant.distrust_clients()
    try:
        with pytest.raises(InputError, match=r"BadSecurityChecksFailed.*client\.der.*trusted"):
            read_all(feed(options, ["MW"]))
    finally:
        plant._server.set_certificate_validator(None)


@pytest.fixture(scope="module")
def historian():
    plant = Plant(free_port(), ["MW", "T3"], history=True)
    yield plant
    plant.close()


def stamped(minute, stamp="SourceTimestamp"):
    return ua.DataValue(ua.Variant.from_python(float(minute)), **{stamp: START + timedelta(minutes=minute)})


def asked_for(parameters, count=300, stamp="SourceTimestamp"):
    """Those of a history of so many minutes that lie in the span of a request."""
    span = parameters.HistoryReadDetails
    return [stamped(m, stamp) for m in range(count) if span.StartTime <= START + timedelta(minutes=m) < span.EndTime]


def read_with(plant, answer, prefix="ns=2;s=GT1.", flags=()):
    """T3 is answered as given, and MW as it should be. Gives the values of T3 and what was said of it."""
    plant.answer_history(lambda tag, asked: answer(asked) if tag == "T3" else ("Good", asked_for(asked, 3), None))
    server = feed(OpcUaSource(plant.address, prefix), ["T3", "MW"], flags)
    frame, _ = read_all(server)
    assert values_of(frame, "MW") == [0, 1, 2]
    return values_of(frame, "T3"), " ".join(server.troubles)


@pytest.mark.parametrize(
    ("reply", "values", "said"),
    [
        (("BadNoCommunication", None, None), [math.inf], 'Tag "T3" cannot be read (BadNoCommunication).'),
        (("BadNoData", None, None), [math.inf], 'Tag "T3" has given no values.'),
        (("GoodNoData", None, None), [math.inf], 'Tag "T3" has given no values.'),
        (("Good", [ua.DataValue.from_python(7.0)], None), [math.inf], 'Tag "T3" has a history without time stamps.'),
        (("Good", [stamped(1), ua.DataValue.from_python(7.0), stamped(2, "ServerTimestamp")], None), [1, 2], ""),
        (("Good", [], b"for ever"), [math.inf], 'Tag "T3" cannot be read (the server keeps answering with no values).'),
        (
            ("BadHistoryOperationUnsupported", None, None),
            [0.0],
            'Tag "T3" has no history, so its value is taken at each poll.',
        ),
    ],
)
def test_one_tags_trouble_is_named_and_holds_up_no_other(historian, reply, values, said):
    assert read_with(historian, lambda _: reply) == (values, said)


@pytest.mark.parametrize("stamp", ["Source", "Server"])
def test_a_server_with_one_kind_of_stamp_is_read(historian, stamp):
    def answer(asked):
        if asked.TimestampsToReturn.name != stamp:
            raise ServiceError(ua.StatusCodes.BadTimestampNotSupported)
        return "Good", asked_for(asked, 3, f"{stamp}Timestamp"), None

    assert read_with(historian, answer) == ([0, 1, 2], "")


@pytest.mark.parametrize("heeds_count", [True, False])
def test_a_reply_that_is_too_large_is_asked_for_in_parts(historian, heeds_count):
    def answer(asked):
        values = asked_for(asked)[: asked.HistoryReadDetails.NumValuesPerNode if heeds_count else None]
        if len(values) > 120:
            raise ServiceError(ua.StatusCodes.BadResponseTooLarge)
        return "Good", values, None

    assert read_with(historian, answer) == (list(range(300)), "")


def test_a_continuation_point_may_be_the_same_each_time_and_none_is_left_open(historian, monkeypatch):
    monkeypatch.setattr("gaspath.live.sources.opcua.PAGE_VALUES", 100)
    rest = []

    def answer(asked):
        assert bool(rest) == bool(asked.NodesToRead[0].ContinuationPoint)  # this server has only the one
        values = [] if asked.ReleaseContinuationPoints else rest or asked_for(asked)
        rest[:], values = values[30:], values[:30]
        return "Good", values, b"1" if rest else None

    assert read_with(historian, answer) == (list(range(300)), "")


def test_a_flag_that_last_switched_before_the_start_is_known_from_it(historian):
    def answer(asked):
        is_backwards = asked.HistoryReadDetails.EndTime < asked.HistoryReadDetails.StartTime
        return "Good", [stamped(-500)] if is_backwards else [], None

    assert read_with(historian, answer, flags=["T3"]) == ([-500], "")


def test_a_namespace_is_found_by_its_uri_also_within_a_running_event_loop(historian):
    async def as_in_jupyter():
        return read_with(historian, lambda asked: ("Good", asked_for(asked, 2), None), f"nsu={NAMESPACE};s=GT1.")

    assert asyncio.run(as_in_jupyter()) == ([0, 1], "")
    with pytest.raises(SourceUnavailableError, match="urn:other"):
        read_all(feed(OpcUaSource(historian.address, "nsu=urn:other;s="), ["MW"]))
