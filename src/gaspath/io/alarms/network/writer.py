"""Writes a learnt network as TOML that an engineer can read and add advice to."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from gaspath.alarms.allen import ANY, Relation, Relations
from gaspath.alarms.durations import KINDS
from gaspath.alarms.network import CAUSAL, LearntParameters, TemporalNetwork, TemporalNode
from gaspath.domain.arrays import FloatArray
from gaspath.io.toml import toml_key, toml_value


def network_text(network: TemporalNetwork, learnt: LearntParameters) -> str:
    lines = ["# Learnt by `gaspath alarms learn`. Times are seconds from an episode's first alarm.", "format = 1"]
    lines += [f"name = {toml_value(network.name)}", "", "# What the operator should do: reports show it.", "[advice]"]
    lines += _pairs(dict.fromkeys(network.causes, "") | network.advice)
    lines += ["", "[causes]", *_pairs(network.causes)]
    settings: dict[str, object] = learnt._asdict() | {
        "spell_edges": learnt.durations.edges.tolist() if learnt.durations else []
    }
    del settings["durations"]
    lines += ["", "[learnt]", *_pairs(settings)]
    for edge in network.edges:
        keys: dict[str, object] = {"from": edge.parent, "to": edge.child}
        keys |= {"relation": _words(edge.relation)} if edge.relation != ANY else {}
        keys |= {"allow": _words(edge.allow)} if edge.allow != CAUSAL else {}
        lines += ["", "[[edges]]", *_pairs(keys)]
    for index, (name, node) in enumerate(network.nodes.items()):
        head, (parents, table) = f"nodes.{toml_key(name)}", network.families[name]
        lines += ["", *_node(head, node), f"[{head}.table]"]
        lines += _rows(table, list(network.causes), [network.nodes[parent].state_names for parent in parents])
        if learnt.durations:
            spells = learnt.durations.table[index].swapaxes(0, 1)
            lines += [f"[{head}.spells]", *_rows(spells, list(network.causes), [KINDS])]
    return "\n".join(lines) + "\n"


def _pairs(keys: Mapping[str, object]) -> list[str]:
    return [f"{toml_key(key)} = {toml_value(value)}" for key, value in keys.items()]


def _words(relations: Relations) -> str | list[str]:
    return "any" if relations == ANY else [relation.value for relation in Relation if relation in relations]


def _node(head: str, node: TemporalNode) -> Iterator[str]:
    yield f"[{head}]"
    yield from _pairs({"description": node.description} if node.description else {})
    for value, tag in node.tags.items():
        if value:
            yield f"[{head}.values.{toml_key(value)}]"
        spans = {state.name.removeprefix(value).strip(): state.span for state in node.states if state.value == value}
        yield from _pairs({"tag": tag, "intervals": spans})


def _rows(table: FloatArray, causes: Sequence[str], axes: Sequence[Sequence[str]]) -> Iterator[str]:
    """A row that several causes share is written once, for "*"."""
    by_labels = table.reshape(len(causes), -1, table.shape[-1]).swapaxes(0, 1).tolist()
    for labels, rows in zip(product(*axes), by_labels, strict=True):
        texts = [", ".join(f"{p:.4g}" for p in row) for row in rows]
        commonest, count = Counter(texts).most_common(1)[0]
        own = {cause: text for cause, text in zip(causes, texts, strict=True) if count == 1 or text != commonest}
        for cause, text in (({"*": commonest} if count > 1 else {}) | own).items():
            yield f"{toml_key(', '.join((cause, *labels)))} = [{text}]"
