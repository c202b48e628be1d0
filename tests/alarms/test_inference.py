"""Inference against the paper, brute force and pyAgrum."""

import csv
from itertools import product

import numpy as np
import pytest

from gaspath.alarms.export import as_bayes_net
from gaspath.alarms.network import Edge, Family, NodeState, TemporalNetwork, TemporalNode
from gaspath.alarms.propagation import compile_tree, propagate
from gaspath.domain.errors import ImpossibleEvidenceError, InputError
from gaspath.runner.alarms import ask_network, explain_alarms, export_network
from tests.agrum import posterior

CHAIN = """
[nodes.A]
cause = true
intervals = { soon = [0, 10] }
table = [0.5, 0.5]
[nodes.B]
intervals = { early = [10, 20], late = [20, 60] }
table = { soon = [0.5, 0.5, 0], none = [0, 0, 1] }
[nodes.C]
intervals = { then = [60, 100] }
table = { early = [1, 0], late = [0.2, 0.8], none = [0, 1] }
[[edges]]
from = "A"
to = "B"
[[edges]]
from = "B"
to = "C"
"""


def random_network(random, causes=1):
    nodes, families = {}, {}
    for name in "ABCDE":
        edges = np.cumsum(random.integers(1, 8, random.integers(2, 5))).tolist()
        states = tuple(NodeState(f"s{i}", "", *edges[i : i + 2]) for i in range(len(edges) - 1))
        parents = tuple(str(parent) for parent in random.permutation(list(nodes)) if random.random() < 0.6)
        shape = (causes, *(len(nodes[parent].states) + 1 for parent in parents))
        nodes[name] = TemporalNode(name, states, {"": name}, is_cause=not parents)
        families[name] = Family(parents, random.dirichlet(np.full(len(states) + 1, 0.7), shape))
    edges = tuple(Edge(parent, name) for name, family in families.items() for parent in family.parents)
    return TemporalNetwork(nodes=nodes, edges=edges, families=families)


def enumerate_joint(network, cause=0):
    sizes = [len(node.state_names) for node in network.nodes.values()]
    joint = np.ones(sizes)
    for states in product(*map(range, sizes)):
        state = dict(zip(network.nodes, states, strict=True))
        for name, (parents, table) in network.families.items():
            joint[states] *= table[(cause, *(state[parent] for parent in parents), state[name])]
    return joint


def marginals_of(joint):
    return np.concatenate([np.einsum(joint, range(5), [axis]) for axis in range(5)]) / joint.sum()


def test_the_drum_gives_the_papers_figures(shared_data):
    with (shared_data / "networks" / "drum-figures.csv").open() as file:
        figures = list(csv.DictReader(file))
    answers = {e: ask_network("drum", dict([e.split("=")] if e else [])) for e in {row["evidence"] for row in figures}}
    assert len(figures) == 48
    for row in figures:
        found = answers[row["evidence"]].states[row["node"]][row["state"]]
        assert found == pytest.approx(float(row["probability"]), abs=0.005), row


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [({"DRL": "R1"}, "FWP"), ({"DRL": "R2"}, "FWV"), ({"FWF": 0, "DRL": 90}, "FWV")],
)
def test_the_drums_causes(evidence, cause):
    assert next(iter(ask_network("drum", evidence).causes)) == cause


@pytest.mark.parametrize("seed", range(12))
def test_propagation_equals_enumeration(seed):
    random = np.random.default_rng(seed)
    network = random_network(random, causes=2)
    parts = [random.random((len(node.state_names), 2)) for node in network.nodes.values()]
    log_evidence, found = propagate(compile_tree(network.families), np.concatenate(parts)[None])
    for cause in range(2):
        joint = enumerate_joint(network, cause) * np.einsum("a,b,c,d,e->abcde", *(part[:, cause] for part in parts))
        assert log_evidence[0, cause] == pytest.approx(np.log(joint.sum()))
        assert found[0, :, cause] == pytest.approx(marginals_of(joint))


@pytest.mark.parametrize("seed", range(8))
def test_relative_time_equals_trying_every_start(seed):
    random = np.random.default_rng(seed)
    network = random_network(random)
    times = {name: float(random.integers(*network.nodes[name].span)) for name in "BD"}
    now = max(times.values()) + 2
    weight = 0
    for shift in np.arange(-30, 30, 0.02) + 0.01:
        parts = []
        for name, node in network.nodes.items():
            if name in times:
                parts.append([*((s.start <= times[name] + shift < s.end) / (s.end - s.start) for s in node.states), 0])
            else:
                parts.append([*(min(max((s.end - now - shift) / (s.end - s.start), 0), 1) for s in node.states), 1])
        weight += np.einsum("a,b,c,d,e->abcde", *map(np.array, parts))
    answer = ask_network(network, {name: time + 1000 for name, time in times.items()}, now + 1000)
    found = [p for states in answer.states.values() for p in states.values()]
    assert found == pytest.approx(marginals_of(enumerate_joint(network) * weight), abs=1e-4)


def test_hundreds_of_findings_do_not_underflow():
    families = {"0": Family((), np.array([[0.5, 0.5]]))}
    families |= {str(i): Family((str(i - 1),), np.array([[[0.01, 0.99], [0.5, 0.5]]])) for i in range(1, 400)}
    log_evidence, _ = propagate(compile_tree(families), np.tile([1.0, 0.0], 400)[None, :, None])
    assert log_evidence[0, 0] == pytest.approx(np.log(0.5) + 399 * np.log(0.01))


def test_an_event_that_has_not_happened_yet_is_evidence(network):
    chain = network(CHAIN)
    assert ask_network(chain, {"B": 0}, now=0).states["B"]["early"] == pytest.approx(0.5)
    assert ask_network(chain, {"B": 0}, now=95).states["B"]["late"] == pytest.approx(1)


def test_coming_events_have_a_probability_and_a_window(network):
    (event,) = ask_network(network(CHAIN), {"B": 0}, now=0).expected_next
    random = np.random.default_rng(0)
    onset = np.r_[random.uniform(10, 20, 50_000), random.uniform(20, 60, 10_000)]
    window = np.quantile(random.uniform(60, 100, 60_000) - onset, [0.1, 0.9])
    assert (event.event, event.probability) == ("C", pytest.approx(0.6))
    assert [event.earliest, event.latest] == pytest.approx(window, abs=1.5)


def test_impossible_evidence_is_named(network, journal, windows):
    chain = network(CHAIN)
    with pytest.raises(ImpossibleEvidenceError, match=r"B at 5 s with C at 0 s\.$"):
        ask_network(chain, {"A": "soon", "B": 5, "C": 0})
    (told,) = explain_alarms(journal((0, "C"), (5, "B")), chain, windows((0, 10))).episodes
    assert told.impossible == ("B at 5 s",)
    assert told.unexplained == ("B",)
    assert np.isfinite(list(told.causes.values())).all()


def test_an_alarm_that_already_stood_is_not_missed(network, journal, windows):
    lines = journal((-9000, "B"), (-8000, "OTHER"), (-7000, "OTHER", "cleared"), (0, "C"))
    (told,) = explain_alarms(lines, network(CHAIN), windows((0, 10))).episodes
    assert (told.cause, told.impossible) == ("A", ())


def test_the_shortlist_follows_the_relations():
    assert ask_network("drum", {"FWF": "U1"}).shortlist == ("FWP", "FWV")
    assert ask_network("drum", {"FWP": "O1", "FWF": "U1"}).shortlist == ("FWP",)


def test_values_have_their_own_intervals_and_tags(network, journal, windows):
    text = """
    [causes]
    leak = 0.5
    swell = 0.5
    [nodes.LEVEL]
    values.high = { tag = "LT1_HI", intervals = [[0, 10]] }
    values.low = { tag = "LT1_LO", intervals = [[0, 5], [5, 50]] }
    table = { leak = [0.1, 0.4, 0.4, 0.1], swell = [0.7, 0.1, 0.1, 0.1] }
    """
    (told,) = explain_alarms(journal((0, "lt1_lo")), network(text), windows((0, 60))).episodes
    assert told.causes == pytest.approx({"leak": 0.8, "swell": 0.2, "unknown": 0})


def noisy_or_text(parents):
    text = "[nodes.X]\nintervals = { early = [0, 5], late = [5, 9] }\nleak = [0, 0.1, 0.9]\n"
    for index in range(parents):
        text += f"[nodes.P{index}]\ncause = true\nintervals = {{ on = [0, 1] }}\ntable = [0.1, 0.9]\n"
        text += f'[[edges]]\nfrom = "P{index}"\nto = "X"\neffect = {{ on = [0.2, 0.5, 0.3] }}\n'
    return text


def test_a_noisy_or_of_forty_parents_takes_the_earliest_effect(network):
    large = network(noisy_or_text(40))
    found = ask_network(large, {}).states["X"]
    assert found["early"] == pytest.approx(1 - (1 - 0.1 * 0.2) ** 40)
    assert found["none"] == pytest.approx(0.9 * (1 - 0.1 * 0.7) ** 40)
    assert ask_network(large, {"X": "late"}).causes["unknown"] == pytest.approx(0.9**40 * 0.1 / found["late"])


def test_exports_mean_the_same_to_pyagrum(network, tmp_path):
    import pyagrum

    small = network(noisy_or_text(3))
    expected = list(ask_network(small, {"X": "late"}).states["P1"].values())
    assert posterior(as_bayes_net(small), {"X": "late"}, "P1") == pytest.approx(expected)
    for suffix in ("bif", "net"):
        export_network("drum", tmp_path / f"drum.{suffix}")
        loaded = pyagrum.loadBN(str(tmp_path / f"drum.{suffix}"))
        found = pyagrum.getPosterior(loaded, evs={"DRL": "R2"}, target="FWV").tolist()
        assert found == pytest.approx(list(ask_network("drum", {"DRL": "R2"}).states["FWV"].values()), abs=1e-5)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [({"DRX": 0}, "nearest are: drl"), ({"DRL": "R9"}, "one of: R1, R2"), ({"DRL": np.nan}, "number")],
)
def test_bad_questions(evidence, message):
    with pytest.raises(InputError, match=message):
        ask_network("drum", evidence)
