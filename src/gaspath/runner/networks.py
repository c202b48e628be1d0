"""Saves the networks that the method "networks" has learnt for a unit."""

from pathlib import Path

import polars as pl

from gaspath.diagnosis.fold import FoldState
from gaspath.diagnosis.networks.method import Networks
from gaspath.domain.errors import InputError
from gaspath.inference.network_files import to_text
from gaspath.io.output import write_csv, write_text
from gaspath.io.source import PathName


def save_networks(state: FoldState, folder: PathName, kind: str = "bif") -> list[Path]:
    """Write network-<name>.<kind> for each network, where `kind` is "bif", "net" or "xmlbif".

    network-children.csv says how each child is summed from the sensors' residuals.
    """
    if not isinstance(state.method, Networks):
        raise InputError('Only the method "networks" has networks to save. Choose it with --method networks.')
    networks, sensors = state.method.networks, state.method.sequence.scheme.sensors
    texts = {Path(folder, f"network-{one.name}.{kind}"): to_text(one.as_bayes_net(), f".{kind}") for one in networks}
    for path, text in texts.items():
        write_text(path, text)
    children = [
        {"network": one.name, "child": child} | dict(zip(sensors, weights, strict=True))
        for one in networks
        for child, weights in zip(one.children, one.weights.tolist(), strict=True)
    ]
    write_csv(table := Path(folder, "network-children.csv"), pl.DataFrame(children))
    return [*texts, table]
