"""Exact inference by pyAgrum, as an outside reference."""

import numpy as np
import pyagrum

from gaspath.inference.network_files import to_agrum


def posterior(network, evidence, target):
    """The probabilities of the target's states. `evidence` maps nodes' names to their states' names."""
    index = {node.name: i for i, node in enumerate(network.nodes)}
    model = to_agrum(network)
    inference = pyagrum.LazyPropagation(model)
    inference.setNumberOfThreads(1)
    inference.setEvidence(
        {index[name]: network.nodes[index[name]].states.index(seen) for name, seen in evidence.items()}
    )
    return np.array(inference.posterior(index[target]).tolist())
