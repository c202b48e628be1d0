"""What the real server answers to requests that no page of its own would make, and to several people at once."""

import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Event
from urllib.parse import urlsplit

import pytest
import requests

from gaspath.domain.errors import InputError
from gaspath.io.unit_file.reader import read_unit
from gaspath.live import stored_diagnosis
from gaspath.runner.performance import measure_performance
from gaspath.web.serve import serve
from tests.live.units import ANY_AGE, eventually

WASH = {"kind": "wash", "time": "2025-01-20T08:00"}


class Client:
    def __init__(self, address, root):
        self.address, self.root, self.unit = address, root, root / "GT 1" / "unit.toml"

    def ask(self, path="", form=None, **options):
        with requests.Session() as session:
            session.trust_env = False
            method = "GET" if form is None else "POST"
            return session.request(method, self.address + path, data=form, allow_redirects=False, **options)


@contextmanager
def serving(root, **options):
    stop, address = Event(), Future()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(serve, root, port=0, timing=ANY_AGE, stop=stop, ready=address.set_result, **options)
        try:
            eventually(lambda: address.done() or (running.done() and running.result()))
            yield Client(address.result(), root)
        finally:
            stop.set()


@pytest.fixture(scope="module")
def client(troubled, tmp_path_factory):
    root = tmp_path_factory.mktemp("fleet")
    shutil.copytree(troubled, root / "GT 1")
    with serving(root) as client:
        eventually(lambda: "Bleed leak" in client.ask().text)
        yield client


@pytest.fixture
def unchanged(client):
    before = client.unit.read_bytes()
    yield
    assert client.unit.read_bytes() == before


def test_any_address_but_loopback_needs_a_password(tmp_path, monkeypatch):
    monkeypatch.delenv("GASPATH_PASSWORD", raising=False)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(InputError, match="Set GASPATH_PASSWORD"):
        serve(tmp_path, host="0.0.0.0", port=0)
    assert list(tmp_path.iterdir()) == []


def test_what_keeps_it_from_starting_is_named(client, tmp_path):
    for folder, options, said in (
        (tmp_path / "absent", {"port": 0}, "no such folder"),
        (client.unit.parent, {"port": 0}, "itself a unit"),
        (client.root, {"port": 0}, "gaspath serve is using this store"),
        (tmp_path, {"port": urlsplit(client.address).port}, "Give another --port"),
        (tmp_path, {"port": 0, "allowed_hosts": ["https://gaspath.test"]}, "without scheme or port"),
    ):
        with pytest.raises(InputError, match=said):
            serve(folder, **options)


def test_logins(tmp_path, monkeypatch):
    with serving(tmp_path, allowed_hosts=["Gaspath.test"], user_header="X-User") as proxied:
        assert proxied.ask().status_code == 403
        assert "Åsa" in proxied.ask(headers={"Host": "gaspath.test", "X-User": "Åsa".encode()}).text
    monkeypatch.setenv("GASPATH_PASSWORD", "s3cret")
    with serving(tmp_path) as locked:
        for path in ("", "plotly.js", "units/any/", "absent"):
            assert locked.ask(path).headers["WWW-Authenticate"].startswith("Basic")
        assert [locked.ask(auth=auth).status_code for auth in (("Asha", "wrong"), ("", "s3cret"))] == [401, 401]
        assert "Asha" in locked.ask(auth=("Asha", "s3cret")).text


@pytest.mark.usefixtures("unchanged")
def test_other_hosts_and_other_sites_pages_are_refused(client):
    for host, status in (("other.test", 400), ("localhost.other.test", 400), ("[::1]:80", 200), ("localhost", 200)):
        reply = client.ask(headers={"Host": host})
        assert (reply.status_code, "GT1" in reply.text) == (status, status == 200)
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}
    for headers in (link, {"Origin": "http://other.test"}, {"Origin": "null"}, {"Referer": "http://127.0.0.1:1/"}):
        assert client.ask("units/GT 1/maintenance", WASH, headers=headers).status_code == 403
    assert client.ask(headers=link).status_code == 200
    assert client.ask(headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
    assert "frame-ancestors 'none'" in client.ask().headers["Content-Security-Policy"]


@pytest.mark.usefixtures("unchanged")
def test_no_file_is_served_and_no_large_post_is_taken(client):
    def status(method, path, **headers):
        connection = HTTPConnection(urlsplit(client.address).netloc)  # which sends the path as it is
        connection.request(method, path, headers=headers)
        with connection.getresponse() as reply:
            connection.close()
            return reply.status

    for path in ("/units/GT%201/unit.toml", "/units/.gaspath/", "/units/../", "/static/../GT%201/data.csv"):
        assert status("GET", path) == 404
    assert status("POST", "/units/GT%201/maintenance", **{"Content-Length": "1000000"}) == 413


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize(
    ("path", "form", "said"),
    [
        ("maintenance", WASH | {"time": "last week"}, "last week"),
        ("maintenance", WASH | {"kind": "polish"}, "Choose the kind"),
        ("maintenance", WASH | {"kind": "sensor_replaced", "signal": "absent"}, "absent"),
        ("exclusion", {"start": "2025-01-21", "end": "2025-01-20"}, "end"),
        ("exclusion", {"start": "2024-12-01", "end": "2025-01-20"}, "baseline"),
        ("baseline", {"start": "2025-01-20T00:00", "end": "2025-01-20T05:00"}, "baseline"),
        ("baseline", {"start": "2035-01-01", "end": "2035-02-01"}, "no rows"),
        ("review", {"finding": "gone", "action": "confirm"}, "no longer found"),
        ("review", {"finding": "gone", "action": "dismiss"}, "Choose the reason"),
        ("performance?start=2020-01-01&end=2020-01-02", None, "no row"),
        ("detail?from=nan&to=1e99", None, "milliseconds"),
    ],
)
def test_a_slip_is_explained_and_changes_nothing(client, path, form, said):
    reply = client.ask(f"units/GT 1/{path}", form, headers={"Accept": "application/json"})
    assert reply.status_code in (400, 409)
    assert said in reply.json()["error"]


def test_a_performance_test_is_that_of_the_command(client, tmp_path):
    period, against = ("2025-01-17", "2025-01-19"), ("2025-01-02", "2025-01-04")
    measure_performance(client.unit.with_name("data.csv"), client.unit, period, against, tmp_path)
    query = "start={}&end={}&against_start={}&against_end={}".format(*period, *against)
    assert client.ask(f"units/GT 1/points.csv?{query}").text == (tmp_path / "points.csv").read_text()


def test_any_period_can_be_zoomed_to(client, monkeypatch):
    monkeypatch.setattr(stored_diagnosis, "REPORT_ROWS", 100)
    first = 1_735_689_600_000  # 1 January 2025
    for hours, length, status in ((-50, 10, 204), (-1, 0, 200), (490, 1, 200), (690, 500, 200), (800, 5, 204)):
        start, end = (first + 3_600_000 * each for each in (hours, hours + length))
        assert client.ask(f"units/GT 1/detail?from={start}&to={end}").status_code == status


def test_people_who_edit_at_once_all_keep_their_edits_and_their_text_stays_text(client):
    note = '"\n[source]\naddress = "elsewhere"\n# <script>alert(1)</script>'
    forms = [WASH | {"time": f"2025-01-2{day}", "by": f"<b>{day}", "note": note, "address": "x"} for day in range(5, 9)]
    with ThreadPoolExecutor(len(forms)) as pool:
        assert {r.status_code for r in pool.map(lambda form: client.ask("units/GT 1/maintenance", form), forms)} == {
            303
        }
    keys, page = read_unit(client.unit).keys, client.ask("units/GT 1/").text
    assert sorted((job.by, job.note) for job in keys.maintenance) == [(form["by"], note) for form in forms]
    assert keys.source == {}
    assert "&lt;b&gt;5" in page and "<script>alert" not in page
