import sys

import numpy as np
import pyagrum
import pytest

import gaspath.runner
from gaspath.domain.errors import InputError, MissingExtraError
from gaspath.inference.bayes_net import BayesNet, Node
from gaspath.inference.network_files import file_names, to_text
from gaspath.runner.alarms import export_network
from gaspath.runner.diagnose import diagnose


@pytest.fixture
def network():
    """Parents of different sizes, so that a mixed-up axis shows; and names that no file format likes."""
    rng = np.random.default_rng(0)
    return BayesNet(
        "GT 1 <trip>",
        (
            Node(
                "level [high]",
                ("0-30 s", "30-60 s", "did not occur"),
                ("table", "Kühler"),
                rng.dirichlet([1] * 3, (2, 4)),
            ),
            Node("table", ("yes", "no"), (), np.array([0.3, 0.7])),
            Node("Kühler", ("a b", "a-b", "1", "流"), (), rng.dirichlet([1] * 4)),
        ),
    )


@pytest.mark.parametrize(("suffix", "reader"), [(".bif", "loadBIF"), (".NET", "loadNET"), (".xmlbif", "loadBIFXML")])
def test_a_saved_network_reads_back_with_the_same_tables(network, tmp_path, suffix, reader):
    path = tmp_path / "saved"
    path.write_text(to_text(network, suffix))
    model = pyagrum.BayesNet()
    getattr(model, reader)(str(path))
    assert list(model.variable("Kuhler").labels()) == ["a_b", "a_b_2", "x_1", "x_"]
    for (a, b, c), expected in np.ndenumerate(network.nodes[0].table):
        found = model.cpt("level_high")[{"x_table": a, "Kuhler": b, "level_high": c}]
        assert found == pytest.approx(expected, abs=1e-5)


def test_xdsl_is_refused(network):
    with pytest.raises(InputError, match=r"\.bif"):
        to_text(network, ".xdsl")


def test_file_names_stay_distinct():
    assert file_names(["a b", "a_b_2", "a.b"]) == ["a_b", "a_b_2", "a_b_3"]


def test_the_missing_extra_is_named_before_any_file_is_read(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pyagrum", None)
    monkeypatch.delitem(sys.modules, "gaspath.inference.network_files")
    monkeypatch.delitem(sys.modules, "gaspath.runner.networks", raising=False)
    monkeypatch.delattr(gaspath.runner, "networks", raising=False)
    with pytest.raises(MissingExtraError, match='"bif" extra'):
        export_network("absent.toml", tmp_path / "out.bif")
    with pytest.raises(MissingExtraError, match='"bif" extra'):
        diagnose("absent.csv", "absent.toml", tmp_path, "networks", save_networks="bif")
