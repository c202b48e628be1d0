from threading import Event, Thread

from gaspath.live import turns
from gaspath.live.turns import Turn, Turns
from tests.live.units import eventually


def queued(shared, turn, job):
    def run():
        with turn:
            job()

    waiting = len(shared._queue)
    (thread := Thread(target=run, daemon=True)).start()
    eventually(lambda: len(shared._queue) > waiting or not thread.is_alive())
    return thread


def test_a_head_start_goes_first_and_the_rest_keep_their_order(monkeypatch):
    monkeypatch.setattr(turns, "_LEASE_SECONDS", 1000)
    shared, order = Turns(), []
    with Turn(shared):
        starts = {"first poll": 0, "second poll": 0, "page": 1000}
        threads = [queued(shared, Turn(shared, s), lambda name=name: order.append(name)) for name, s in starts.items()]
        assert order == []
    for thread in threads:
        thread.join()
    assert order == ["page", "first poll", "second poll"]


def test_others_go_on_during_a_wait_and_between_the_steps_of_long_work(monkeypatch):
    monkeypatch.setattr(turns, "_LEASE_SECONDS", 1000)
    monkeypatch.setattr(turns, "_SLICE_SECONDS", -1)
    shared, during_wait, between_steps = Turns(), Event(), Event()
    with Turn(shared) as turn:
        queued(shared, Turn(shared), during_wait.set)
        with turn.waiting():
            assert during_wait.wait(100)
        queued(shared, Turn(shared), between_steps.set)
        assert not between_steps.is_set()
        turn.let_others_in()
        assert between_steps.is_set()


def test_a_holder_that_hangs_loses_its_turn(monkeypatch):
    monkeypatch.setattr(turns, "_LEASE_SECONDS", 0.01)
    shared, done = Turns(), Event()
    with Turn(shared):
        queued(shared, Turn(shared), done.set)
        assert done.wait(100)
