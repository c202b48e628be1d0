"""SIMD for kernels: a `Pack` of eight numbers, one in each *lane*, on which arithmetic works lane by lane.

Numba vectorises only simple loops, and none that calls exp or log. With packs, code that is written for one number
works on eight at once, on any processor. No lane's result depends on another lane, or on its own place.

Numbers mix with packs, and the functions here take either. A comparison gives a `Mask`, which `where` takes in the
place of an `if`. Packs exist only within kernels. Called from Python, the same code works on NumPy's arrays.
"""

import math
import operator
from collections.abc import Callable
from itertools import product
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from gaspath.domain.arrays import FloatArray

LANES = 8  # fills a cache line, and the widest registers
Pack = float  # to a type checker
Mask = Any

_REALS, _WHOLES, _BITS = (ir.VectorType(kind, LANES) for kind in (ir.DoubleType(), ir.IntType(64), ir.IntType(1)))
_FUSED = ("contract",)  # lets a product and a sum become one instruction
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_LARGEST_POWER = 700.0  # of e; a little more would overflow
_LN2_HEAD = 0.693145751953125  # so few bits that its multiples are exact
_LN2_TAIL = 1.4286068203094173e-06


class _PackType(types.Type):  # type: ignore[misc]
    pass


class _MaskType(types.Type):  # type: ignore[misc]
    pass


_PACK, _MASK = _PackType("Pack"), _MaskType("Mask")
register_model(_PackType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _REALS))
register_model(_MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _BITS))


def aligned_zeros(rows: int, width: int) -> FloatArray:
    """A table for `load` and `store`. Its rows are widened to whole packs, none of which straddles two cache lines."""
    width += -width % LANES
    room = np.zeros(rows * width + LANES)
    first = -room.ctypes.data // room.itemsize % LANES
    return room[first : first + rows * width].reshape(rows, width)


def _is_table(kind: Any) -> bool:
    return isinstance(kind, types.Array) and (kind.dtype, kind.ndim, kind.layout) == (types.float64, 2, "C")


def _address(context: Any, builder: Any, kinds: Any, values: Any, further: int = 0) -> Any:
    """Of a pack, given a table, a row and perhaps a column. `further` is added to the row."""
    table = context.make_array(kinds[0])(context, builder, values[0])
    row, *column = (context.cast(builder, *each, types.intp) for each in zip(values[1:], kinds[1:], strict=True))
    place = [builder.add(row, row.type(further)), *(column or [row.type(0)])]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, kinds[0], table, place), _REALS.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """The pack that starts at `table[row, column]`. Nothing checks that the row is long enough."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=8)

    return (_PACK(table, row, column), build) if _is_table(table) else None


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args[:3], values[:3])
        builder.store(_packed(context, builder, values[3], value), address, align=8)

    return (types.none(table, row, column, value), build) if _is_table(table) else None


@intrinsic  # type: ignore[untyped-decorator]
def load_named(_: Any, kind: Any, table: Any, row: Any) -> Any:
    """A named tuple of this kind, whose fields are the first packs of the rows from this one on."""
    packs = types.NamedUniTuple(_PACK, len(kind.instance_class._fields), kind.instance_class)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        addresses = [_address(context, builder, (table, row), values[1:], field) for field in range(len(packs))]
        return context.make_tuple(builder, packs, [builder.load(address, align=8) for address in addresses])

    return (packs(kind, table, row), build) if _is_table(table) else None


@intrinsic  # type: ignore[untyped-decorator]
def store_all(_: Any, table: Any, row: Any, packs: Any) -> Any:
    """The reverse of `load_named`, for any tuple of packs."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        for field, value in enumerate(cgutils.unpack_tuple(builder, values[2])):
            builder.store(value, _address(context, builder, (table, row), values[:2], field), align=8)

    return (types.none(table, row, packs), build) if _is_table(table) else None


def _packed(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A pack or a mask as it is, and a number or a truth in every lane."""
    if kind in (_PACK, _MASK):
        return value
    vector, one = (_BITS, types.boolean) if isinstance(kind, types.Boolean) else (_REALS, types.float64)
    first = builder.insert_element(vector(ir.Undefined), context.cast(builder, value, kind, one), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(function: Callable[..., Any], takes: tuple[Any, ...], gives: Any, build: Callable[..., Any]) -> None:
    """Teach Numba a function of packs and masks, whose instructions `build` writes.

    Given numbers alone, an operator is left to Numba, and one of this module's functions gives a number.
    """
    is_ours = function.__module__ == __name__
    plain = {_PACK: types.Number, _MASK: types.Boolean}

    def result(*kinds: Any) -> Any:
        if len(kinds) != len(takes) or not all(
            k == t or isinstance(k, plain[t]) for k, t in zip(kinds, takes, strict=True)
        ):
            return None
        if {_PACK, _MASK} & set(kinds) or function is pack:
            return gives
        return (types.float64 if gives == _PACK else types.boolean) if is_ours else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        found = build(builder, *(_packed(context, builder, *each) for each in zip(values, signature.args, strict=True)))
        return found if signature.return_type == gives else builder.extract_element(found, ir.IntType(32)(0))

    # Numba reads a typer's parameters, so their number must be spelt out.
    typers = (lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c))
    type_callable(function)(lambda _: typers[len(takes) - 1])
    for kinds in product(*((kind, plain[kind]) for kind in takes)):
        if is_ours or {_PACK, _MASK} & set(kinds):
            lower_builtin(function, *kinds)(lower)


def pack(x: float) -> Pack:
    """The number in every lane. A variable that will hold packs must start as one."""
    return x


def where(condition: Mask, yes: Pack, no: Pack) -> Pack:
    return cast(Pack, np.where(condition, yes, no))


def any_lane(condition: Mask) -> bool:
    return bool(np.any(condition))


def sqrt(x: Pack) -> Pack:
    return cast(Pack, np.sqrt(x))


def exp(x: Pack) -> Pack:
    """In a kernel, right to a few units in the last place, and NaN beyond ±700."""
    return cast(Pack, np.exp(x))


def log(x: Pack) -> Pack:
    """In a kernel, right to a few units in the last place, and NaN unless x is positive and finite."""
    return cast(Pack, np.log(x))


def _call(builder: Any, name: str, x: Any) -> Any:
    kind = ir.FunctionType(_REALS, [_REALS])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64"), [x])


def _each(number: float, vector: Any = _REALS) -> Any:
    return vector([number] * LANES)


def _plus_product(builder: Any, start: Any, a: Any, b: Any) -> Any:
    return builder.fadd(start, builder.fmul(a, b, flags=_FUSED), flags=_FUSED)


def _series(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """By Estrin's scheme, from the lowest power."""
    terms = [_each(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [_plus_product(builder, low, high, x) for low, high in pairs] + terms[len(terms) // 2 * 2 :]
        x = builder.fmul(x, x)
    return terms[0]


def _build_exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2^n exp(r), where n is whole and |r| is at most half of ln 2."""
    # Adding this rounds to a whole number, and leaves it, biased, in the lowest bits.
    shifter = _each(1.5 * 2**_MANTISSA_BITS + _EXPONENT_BIAS)
    shifted = _plus_product(builder, shifter, x, _each(1 / math.log(2)))
    n = builder.fsub(shifted, shifter)
    r = _plus_product(builder, _plus_product(builder, x, n, _each(-_LN2_HEAD)), n, _each(-_LN2_TAIL))
    scale = builder.bitcast(builder.shl(builder.bitcast(shifted, _WHOLES), _each(_MANTISSA_BITS, _WHOLES)), _REALS)
    found = builder.fmul(scale, _series(builder, r, [1 / math.factorial(power) for power in range(14)]))
    within = builder.fcmp_ordered("<=", _call(builder, "fabs", x), _each(_LARGEST_POWER))
    return builder.select(within, found, _each(math.nan))


def _build_log(builder: Any, x: Any) -> Any:
    """log(2^n m) = n ln 2 + 2 artanh((m - 1) / (m + 1)), where n is whole and m lies between √½ and √2."""
    bits, places = builder.bitcast(x, _WHOLES), _each(_MANTISSA_BITS, _WHOLES)
    n = builder.ashr(builder.sub(bits, builder.bitcast(_each(math.sqrt(0.5)), _WHOLES)), places)
    m = builder.bitcast(builder.sub(bits, builder.shl(n, places)), _REALS)
    s = builder.fdiv(builder.fsub(m, _each(1.0)), builder.fadd(m, _each(1.0)))
    rest = builder.fmul(s, _series(builder, builder.fmul(s, s), [2 / power for power in range(1, 21, 2)]))
    n = builder.sitofp(builder.trunc(n, ir.VectorType(ir.IntType(32), LANES)), _REALS)
    within = builder.and_(builder.fcmp_ordered(">", x, _each(0.0)), builder.fcmp_ordered("<", x, _each(math.inf)))
    return builder.select(within, _plus_product(builder, rest, n, _each(math.log(2))), _each(math.nan))


def _build_any(builder: Any, mask: Any) -> Any:
    return cgutils.is_not_null(builder, builder.bitcast(mask, ir.IntType(LANES)))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, *values: getattr(builder, instruction)(*values, flags=_FUSED)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _spelling in (_name, f"i{_name}"):
        _define(getattr(operator, _spelling), (_PACK, _PACK), _PACK, _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), (_PACK, _PACK), _MASK, _comparison(_sign))
_define(operator.neg, (_PACK,), _PACK, _arithmetic("fneg"))
_define(abs, (_PACK,), _PACK, lambda builder, x: _call(builder, "fabs", x))
_define(operator.and_, (_MASK, _MASK), _MASK, lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, (_MASK, _MASK), _MASK, lambda builder, a, b: builder.or_(a, b))
_define(operator.invert, (_MASK,), _MASK, lambda builder, mask: builder.not_(mask))
_define(pack, (_PACK,), _PACK, lambda builder, x: x)
_define(where, (_MASK, _PACK, _PACK), _PACK, lambda builder, *values: builder.select(*values))
_define(any_lane, (_MASK,), types.boolean, _build_any)
_define(sqrt, (_PACK,), _PACK, lambda builder, x: _call(builder, "sqrt", x))
_define(exp, (_PACK,), _PACK, _build_exp)
_define(log, (_PACK,), _PACK, _build_log)
