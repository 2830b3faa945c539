"""Eight numbers that the processor works on at once, for the loops that LLVM cannot vectorise by itself.

They are LLVM's own vectors, which it lowers to AVX, SSE, NEON or plain instructions, as the processor allows. Lanes
hold float32, int32 or truth values, and take Python's operators, `min`, `max` and `abs`. A number beside them counts
for every lane. An array is addressed as if it were flat.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
Lanes = Any
_WORD = ir.IntType(32)


class _Type(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


_FLOATS, _INTS, _MASK = _Type(types.float32), _Type(types.int32), _Type(types.boolean)


@register_model(_Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Type) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH))


def _shuffled(builder: Any, vector: Any, order: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_WORD, len(order)), list(order)))


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: _Type) -> Any:
    if given == kind:
        return value
    number, empty = context.cast(builder, value, given, kind.dtype), context.get_value_type(kind)(None)
    return _shuffled(builder, builder.insert_element(empty, number, _WORD(0)), [0] * WIDTH)


def _kind(*given: Any) -> _Type | None:
    kinds = {one for one in given if isinstance(one, _Type)}
    return kinds.pop() if len(kinds) == 1 else None


def _define(functions: tuple[Any, ...], build: Callable[[Any, bool, Any, Any], Any], result: Any = None) -> None:
    """A function of two operands. `build` is given the builder, whether they are floats, and both."""

    def typer(left: Any, right: Any) -> Any:
        return (result or kind) if (kind := _kind(left, right)) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _kind(*signature.args)
        assert kind
        pairs = zip(values, signature.args, strict=True)
        return build(builder, kind == _FLOATS, *(_spread(context, builder, *pair, kind) for pair in pairs))

    for function in functions:
        type_callable(function)(lambda _: typer)
        for operands in ((_Type, _Type), (_Type, types.Number), (types.Number, _Type)):
            lower_builtin(function, *operands)(lower)


def _arithmetic(name: str) -> Callable[[Any, bool, Any, Any], Any]:
    return lambda builder, real, a, b: getattr(builder, "f" * real + name)(a, b)


def _comparison(sign: str) -> Callable[[Any, bool, Any, Any], Any]:
    return lambda builder, real, a, b: (builder.fcmp_ordered if real else builder.icmp_signed)(sign, a, b)


def _choice(sign: str) -> Callable[[Any, bool, Any, Any], Any]:
    """The second operand where either is NaN."""
    return lambda builder, real, a, b: builder.select(_comparison(sign)(builder, real, a, b), a, b)


for _name in ("add", "sub", "mul"):
    _define((getattr(operator, _name), getattr(operator, f"i{_name}")), _arithmetic(_name))
for _name, _sign in (("lt", "<"), ("le", "<="), ("eq", "=="), ("ge", ">="), ("gt", ">")):
    _define((getattr(operator, _name),), _comparison(_sign), _MASK)
_define((operator.truediv,), _arithmetic("div"))
_define((operator.and_,), _arithmetic("and_"))
_define((operator.or_,), _arithmetic("or_"))
_define((min,), _choice("<"))
_define((max,), _choice(">"))


def _call(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(vector.type, [vector.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), [vector])


type_callable(abs)(lambda _: lambda lanes: _FLOATS if lanes == _FLOATS else None)
lower_builtin(abs, _Type)(lambda _context, builder, _, values: _call(builder, "fabs", *values))


def _primitive(define: Callable[..., Any]) -> Any:
    """`define` takes the typing context and the operands' types, and gives a signature and what builds the code."""
    return intrinsic(define)


def _each_lane(name: str) -> Any:
    return _primitive(
        lambda _, lanes: (_FLOATS(_FLOATS), lambda _c, builder, _s, values: _call(builder, name, *values))
    )


sqrt, floor, ceil = _each_lane("sqrt"), _each_lane("floor"), _each_lane("ceil")


def _over_lanes(build: Callable[[Any, bool, Any, Any], Any]) -> Any:
    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, real = values[0], signature.args[0] == _FLOATS
        while (half := vector.type.count // 2) > 0:
            vector = build(builder, real, *(_shuffled(builder, vector, range(k, k + half)) for k in (0, half)))
        return builder.extract_element(vector, _WORD(0))

    return _primitive(lambda _, lanes: (lanes.dtype(lanes), lower))


total, least, most = _over_lanes(_arithmetic("add")), _over_lanes(_choice("<")), _over_lanes(_choice(">"))


@_primitive
def every(_: Any, number: Any) -> Any:
    """The number in every lane."""
    kind = _FLOATS if isinstance(number, types.Float) else _INTS
    return kind(number), lambda context, builder, _, values: _spread(context, builder, values[0], number, kind)


@_primitive
def counting(_: Any) -> Any:
    """0 to 7, as floats."""
    return _FLOATS(), lambda context, *_: context.get_value_type(_FLOATS)([float(k) for k in range(WIDTH)])


@_primitive
def ints(_: Any, lanes: Any) -> Any:
    """Rounded towards 0. A lane beyond int32, or NaN, must not be used."""
    return _INTS(_FLOATS), lambda context, builder, _, values: builder.fptosi(*values, context.get_value_type(_INTS))


@_primitive
def floats(_: Any, lanes: Any) -> Any:
    return _FLOATS(_INTS), lambda context, builder, _, values: builder.sitofp(*values, context.get_value_type(_FLOATS))


@_primitive
def as_ints(_: Any, lanes: Any) -> Any:
    """The bits of floats. Those of positive floats sort as the floats do."""
    return _INTS(_FLOATS), lambda context, builder, _, values: builder.bitcast(*values, context.get_value_type(_INTS))


@_primitive
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    kind = _kind(chosen, other) or _FLOATS

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values[1:], (chosen, other), strict=True)
        return builder.select(values[0], *(_spread(context, builder, *pair, kind) for pair in pairs))

    return kind(_MASK, chosen, other), lower


@_primitive
def bits(_: Any, mask: Any) -> Any:
    """A byte whose bit k is lane k's truth."""
    return types.uint8(_MASK), lambda _c, builder, _s, values: builder.bitcast(*values, ir.IntType(WIDTH))


@_primitive
def lowest_bit(_: Any, number: Any) -> Any:
    """The place of the lowest bit that is set."""
    return number(number), lambda _c, builder, _s, values: builder.cttz(*values, cgutils.false_bit)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: int) -> Any:
    """Of `count` elements. Its bounds are checked if Numba's are."""
    if kind.layout != "C":
        raise TypeError(f"lanes need a contiguous array, not {kind}")
    parts = context.make_array(kind)(context, builder, array)
    if numba.config.BOUNDSCHECK:  # type: ignore[attr-defined]
        end = builder.add(at, at.type(count))
        outside = builder.or_(builder.icmp_signed("<", at, at.type(0)), builder.icmp_signed(">", end, parts.nitems))
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("lanes are out of bounds",))
    element = context.get_data_type(kind.dtype)
    return builder.bitcast(builder.gep(parts.data, [at]), ir.VectorType(element, count).as_pointer())


def _held_by(array: Any) -> _Type:
    return {types.float32: _FLOATS, types.int32: _INTS}[array.dtype]


@_primitive
def load(_: Any, array: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], WIDTH), align=4)

    return _held_by(array)(array, types.intp), lower


@_primitive
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """An array of int16 takes the low bits."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = _address(context, builder, array, values[0], values[1], WIDTH)
        narrow = array.dtype == types.int16
        builder.store(
            builder.trunc(values[2], ir.VectorType(ir.IntType(16), WIDTH)) if narrow else values[2], place, align=2
        )

    return types.none(array, types.intp, _INTS if array.dtype == types.int16 else _held_by(array)), lower


def _gathered(context: Any, builder: Any, kind: Any, array: Any, places: Any, count: int) -> Any:
    """A vector of the `count` elements from each lane's place."""
    places = [builder.zext(builder.extract_element(places, _WORD(k)), cgutils.intp_t) for k in range(WIDTH)]
    parts = [builder.load(_address(context, builder, kind, array, at, count), align=4) for at in places]
    while len(parts) > 1:
        count *= 2
        both = ir.Constant(ir.VectorType(_WORD, count), list(range(count)))
        parts = [builder.shuffle_vector(*parts[k : k + 2], both) for k in range(0, len(parts), 2)]
    return parts[0]


@_primitive
def gather(_: Any, array: Any, places: Any) -> Any:
    """The elements at each lane's place."""
    return _held_by(array)(array, _INTS), lambda context, builder, _, values: _gathered(
        context, builder, array, values[0], values[1], 1
    )


@_primitive
def gather_two(_: Any, array: Any, places: Any) -> Any:
    """The elements at each lane's place, and those after them."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = _gathered(context, builder, array, values[0], values[1], 2)
        return context.make_tuple(
            builder, signature.return_type, [_shuffled(builder, both, range(k, 2 * WIDTH, 2)) for k in (0, 1)]
        )

    return types.UniTuple(_held_by(array), 2)(array, _INTS), lower


def _add_pairs(builder: Any, first: Any, second: Any) -> Any:
    orders = (ir.Constant(ir.VectorType(_WORD, WIDTH), list(range(k, 2 * WIDTH, 2))) for k in (0, 1))
    return builder.add(*(builder.shuffle_vector(first, second, order) for order in orders))


@_primitive
def pair_sums(_: Any, first: Any, second: Any) -> Any:
    """The sums of neighbouring lanes of integers: four of the first, then four of the second."""
    return _INTS(_INTS, _INTS), lambda _c, builder, _s, values: _add_pairs(builder, *values)


@_primitive
def pair_products(_: Any, first: Any, first_at: Any, second: Any, second_at: Any) -> Any:
    """The products of 16 elements of two arrays of int8 or int16, summed in pairs. It is one instruction."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def widened(kind: Any, array: Any, at: Any) -> Any:
            narrow = builder.load(_address(context, builder, kind, array, at, 2 * WIDTH), align=1)
            return builder.sext(narrow, ir.VectorType(_WORD, 2 * WIDTH))

        products = builder.mul(widened(first, *values[:2]), widened(second, *values[2:]))
        return _add_pairs(builder, products, products)

    return _INTS(first, types.intp, second, types.intp), lower


@_primitive
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for an element ahead of its use. It may lie past the array's end."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, _WORD, _WORD, _WORD])
        to_read, to_keep, as_data = _WORD(0), _WORD(3), _WORD(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, to_read, to_keep, as_data])

    return types.none(array, types.intp), lower
