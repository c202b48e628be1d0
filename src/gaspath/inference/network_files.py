"""Writes a Bayesian network in the formats that other tools read, through pyAgrum."""

import re
import tempfile
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gaspath.domain.errors import InputError, MissingExtraError
from gaspath.inference.bayes_net import BayesNet

try:
    import pyagrum
except ImportError:
    raise MissingExtraError("Saving a Bayesian network as BIF, NET or XMLBIF", "bif") from None

# XDSL is not offered: pyAgrum silently reverses the order of parents in it.
_WRITERS = {
    ".bif": "saveBIF",
    ".net": "saveNET",
    ".xmlbif": "saveBIFXML",
    ".bifxml": "saveBIFXML",
    ".xml": "saveBIFXML",
}
_KEYWORDS = frozenset(
    "network variable probability property type discrete default table net node potential states data label".split()  # noqa: SIM905
)


def file_names(names: Iterable[str]) -> list[str]:
    """Distinct identifiers that BIF and NET can hold, as near to the given names as may be."""
    taken: dict[str, None] = {}
    for name in names:
        letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", letters).strip("_")
        if not stem[:1].isalpha() or stem in _KEYWORDS:
            stem = f"x_{stem}"
        identifier, copy = stem, 1
        while identifier in taken:
            copy += 1
            identifier = f"{stem}_{copy}"
        taken[identifier] = None
    return list(taken)


def to_text(network: BayesNet, suffix: str) -> str:
    """The content of a file with this suffix (.bif, .net or .xmlbif). Names are changed by `file_names`."""
    if suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot save a network as {suffix!r}. Use a name that ends in .bif, .net or .xmlbif.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "network"
        getattr(to_agrum(network), _WRITERS[suffix.lower()])(str(path))
        return path.read_text("utf-8")


def to_agrum(network: BayesNet) -> Any:
    """pyAgrum numbers the nodes in the order of `network.nodes`. It crashes if a variable outlives the model."""
    model = pyagrum.BayesNet(file_names([network.name])[0])
    index = {}
    for node, name in zip(network.nodes, file_names(node.name for node in network.nodes), strict=True):
        index[node.name] = model.add(pyagrum.LabelizedVariable(name, name, file_names(node.states)))
    for node in network.nodes:
        # In pyAgrum's tables the node itself varies fastest, then its parents in the order of their arcs.
        for parent in reversed(node.parents):
            model.addArc(index[parent], index[node.name])
        model.cpt(index[node.name]).fillWith(node.table.ravel().tolist())
    return model
