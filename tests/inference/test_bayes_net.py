import numpy as np
import pytest

from gaspath.domain.errors import InputError
from gaspath.inference.bayes_net import BayesNet, Node


@pytest.mark.parametrize(
    ("parents", "table", "message"),
    [
        (("a",), np.eye(2), "cycle"),
        (("z",), np.eye(2), "'z'"),
        ((), np.ones(2), "sum to one"),
        ((), np.eye(2), "shape"),
    ],
)
def test_a_faulty_network_is_refused(parents, table, message):
    with pytest.raises(InputError, match=message):
        BayesNet("n", (Node("a", ("y", "n"), parents, table),))
