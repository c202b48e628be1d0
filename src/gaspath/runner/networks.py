"""Saves the networks that the method "networks" has learnt for a unit."""

from pathlib import Path

from gaspath.diagnosis.fold import FoldState
from gaspath.diagnosis.networks.method import Networks
from gaspath.domain.errors import InputError
from gaspath.inference.network_files import to_text
from gaspath.io.output import write_text
from gaspath.io.source import PathName


def save_networks(state: FoldState, folder: PathName, kind: str = "bif") -> list[Path]:
    """Write network-<name>.<kind> for each network. `kind` is "bif", "net" or "xmlbif"."""
    if not isinstance(state.method, Networks):
        raise InputError('Only the method "networks" has networks to save. Choose it with --method networks.')
    texts = {Path(folder, f"network-{net.name}.{kind}"): to_text(net, f".{kind}") for net in state.method.bayes_nets()}
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)
