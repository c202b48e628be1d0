import hashlib
import json
import pickle
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import to_datetime
from gaspath.domain.findings import Kind
from gaspath.live.store.trees import MisfitError, Packed, pack, unpack

MOMENTS = st.integers(0, 2**52).map(to_datetime)


class Point(NamedTuple):
    x: float
    count: int


@dataclass(frozen=True)
class Left:
    size: float


@dataclass(frozen=True)
class Right:
    size: float


@dataclass
class Scalars:
    number: float
    whole: int
    text: str
    raw: bytes
    moment: datetime
    span: timedelta
    kind: Kind
    layout: Literal["a", "b"]
    side: Left | Right | None
    points: dict[str, list[Point]]
    pair: tuple[bool, str | None]
    names: frozenset[str]


@dataclass
class Arrays:
    matrix: FloatArray
    times: IntArray | None = None
    doubled: float = field(default=1.0)

    def __post_init__(self):
        self.doubled *= 2


@dataclass
class Untyped:
    anything: Any


@given(st.builds(Scalars, moment=MOMENTS, names=st.frozensets(st.text(), max_size=1)))
def test_any_tree_comes_back_as_it_was(tree):
    packed = pack(tree)
    assert repr(unpack(packed, Scalars)) == repr(tree)  # unlike ==, this tells -0.0 from 0.0 and accepts NaN
    json.loads(packed.text, parse_constant=pytest.fail)


def test_arrays_keep_their_bits_type_and_order():
    matrix = np.asfortranarray(np.random.default_rng(0).normal(size=(4, 3)))
    matrix[0] = np.nan, np.inf, -0.0
    back = unpack(pack(Arrays(matrix, np.empty((0, 2), np.int64))), Arrays)
    assert back.matrix.tobytes() == matrix.tobytes()
    assert back.matrix.flags.f_contiguous and back.matrix.flags.writeable
    assert (back.times.shape, back.times.dtype) == ((0, 2), np.int64)
    assert back.doubled == 2


def test_the_stored_form_names_no_class():
    assert pack(Point(np.float64(0.1), np.int64(3))).text == '{"x":0.1,"count":3}'


@pytest.mark.parametrize("tree", [Untyped(1), Point(0.0, 1.5), Arrays(np.array([object()])), Arrays([1.0])])
def test_what_would_not_come_back_is_refused(tree):
    with pytest.raises(TypeError, match="cannot be saved"):
        pack(tree)


def test_a_tree_of_another_shape_is_a_misfit():
    with pytest.raises(MisfitError, match="count, size, x"):
        unpack(pack(Left(1.0)), Point)


def test_pickles_and_damage_are_misfits():
    text, arrays = pack(Arrays(np.zeros(2)))
    [(name, sound)] = arrays.items()
    for damaged, cause in [({}, "is missing"), ({name: sound[:-1] + b"\1"}, "not as it was saved")]:
        with pytest.raises(MisfitError, match=cause):
            unpack(Packed(text, damaged), Arrays)
    pickled = pickle.dumps([1.0, 2.0])
    true_name = hashlib.sha256(pickled).hexdigest()[:32]
    with pytest.raises(MisfitError, match="pickle"):
        unpack(Packed(text.replace(name, true_name), {true_name: pickled}), Arrays)


def test_equal_arrays_are_stored_once_and_come_back_apart():
    packed = pack(Arrays(np.arange(3), np.arange(3)))
    back = unpack(packed, Arrays)
    assert len(packed.arrays) == 1 and not np.shares_memory(back.matrix, back.times)
