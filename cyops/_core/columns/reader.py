"""What each role makes of a column: values, indices, strings to store, measurements or keys."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.base.ext import is_column, read_array
from cyops._core.columns import holders, lists, times
from cyops._core.columns.column import Dictionary, Primitive, Strings, stored_in
from cyops._core.columns.ext import lie_within

if TYPE_CHECKING:
    from cyops._core.columns.column import Column, Named
    from cyops._types import Array, DType

_EXACT_INTEGERS = 2**53  # float64 holds every one up to this


def _decoded(column: Column, name: str) -> Primitive:
    """Categories become their values. Raises for a type that can only be a key."""
    stored = stored_in(column)
    if isinstance(stored, Strings) or stored.type:
        raise TypeError(
            f"{name} has type {stored.type}, which can only be a key; cast it to a type that NumPy "
            "has, or pass the codes that cyops.factorize gives it"
        )
    if not isinstance(column, Dictionary):
        return stored
    # The code -1 takes one more category, which is null.
    blank = np.full(1, None) if stored.dtype.hasobject else np.zeros(1, stored.dtype)
    values = np.append(stored.filled(), blank).take(column.codes)
    nulls = None if stored.dtype.hasobject else np.append(stored.nulls(), True).take(column.codes)
    return Primitive.of(values, nulls, zoned=stored.zoned)


def _first_rounded(column: Primitive) -> tuple[int, ...] | None:
    """The position of the first integer that float64 does not hold."""
    if column.dtype.kind not in "iu" or column.dtype.itemsize < 8:
        return None
    if all(lie_within(chunk.values, -_EXACT_INTEGERS, _EXACT_INTEGERS) for chunk in column.chunks):
        return None
    integers = column.filled()
    floats = integers.astype(np.float64)
    floats[floats == float(np.iinfo(integers.dtype).max)] = 0  # rounded up, and out of range
    rounded = floats.astype(integers.dtype) != integers
    return tuple(np.unravel_index(rounded.argmax(), rounded.shape)) if rounded.any() else None


def values_of(column: Primitive, name: str) -> Array:
    """Nulls are NaN or NaT, so that they make float64 of integers."""
    if not column.is_nullable_integer:
        return column.filled()
    if (at := _first_rounded(column)) is not None:
        text = (
            f"= {column.filled()[at]} would round in float64, which the nulls beside it call for; "
            "segment_reduce leaves them out and stays exact with skipna=True and an integer dtype, "
            "such as dtype=np.int64; where rounding will do, cast the column to floats"
        )
        raise about_item(ValueError, name, at, text)
    return column.filled(np.nan, np.float64)


def _common_dtype(named: list[tuple[str, Primitive]], name: str) -> Any:
    first_name, first = named[0]
    for own, column in named:
        kinds = {first.dtype.kind, column.dtype.kind}
        if len(kinds) > 1 and kinds & set("Mm"):
            raise TypeError(
                f"{own} has dtype {column.dtype} and {first_name} {first.dtype}, but as a matrix "
                f"{name} must have a dtype that holds both"
            )
        times.require_same_zoning(column.zoned, own, first.zoned, first_name)
    dtype = np.result_type(*{column.dtype for _, column in named})
    nullable = any(column.is_nullable_integer for _, column in named)
    return np.result_type(dtype, np.float64) if nullable and dtype.kind in "fc" else dtype


def _require_one_shape(named: Named) -> None:
    for own, column in named:
        if column.shape != named[0][1].shape:
            raise ValueError(
                f"{own} has shape {column.shape}, but must have that of {named[0][0]}, "
                f"{named[0][1].shape}"
            )


def _matrix(frame: Named, name: str, as_rows: bool = False) -> Primitive:
    _require_one_shape(frame)
    named = [(own, _decoded(column, own)) for own, column in frame]
    dtype = _common_dtype(named, name)
    matrix = np.empty((len(named), *named[0][1].shape), dtype)
    nulls = np.empty(matrix.shape, bool)
    for k, (own, column) in enumerate(named):
        values, nulls[k] = column.filled(), column.nulls()
        if dtype.kind in "fc" and (at := _first_rounded(column)) is not None:
            text = f"= {values[at]} would round in {dtype}, which the other columns call for"
            raise about_item(ValueError, own, at, f"{text}; pass this column by itself")
        matrix[k] = times.in_unit(values, dtype, own) if dtype.kind in "Mm" else values
    if not as_rows:
        matrix, nulls = np.moveaxis(matrix, 0, 1), np.moveaxis(nulls, 0, 1)
    return Primitive.of(matrix, None if dtype.hasobject else nulls, zoned=named[0][1].zoned)


def _rows(items: Any, name: str) -> Primitive:
    """A list with columns among its items."""
    rows: Named = []
    for k, item in enumerate(items):
        own = f"{name}[{k}]"
        read = _read(item, own) if is_column(item) else lists.read_exactly(item, own)
        rows.append((own, _matrix(read, own) if isinstance(read, list) else read))
    if not any(stored_in(column).type for _, column in rows):
        return _matrix(rows, name, as_rows=True)
    _require_one_shape(rows)
    return Primitive.of(np.stack([all_values(column).astype(object) for _, column in rows]))


def _read(value: object, name: str) -> Column | Named:
    if isinstance(value, list | tuple):
        return _rows(value, name)
    read = holders.read(value, name)
    if isinstance(read, list) and not read:
        raise ValueError(f"{name} is a frame without columns, but must have at least one")
    return read


def read_primitive(value: object, name: str) -> Primitive:
    """A column with its nulls apart from its values. A frame is a matrix."""
    if (matrix := holders.as_one_array(value)) is not None:
        return Primitive.of(matrix)
    read = _read(value, name)
    return _matrix(read, name) if isinstance(read, list) else _decoded(read, name)


def read_values(value: object, name: str) -> Array:
    return values_of(read_primitive(value, name), name)


def _first_null(column: Primitive) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(column.nulls().argmax(), column.shape)))


def read_updates(value: object, name: str, dtype: DType) -> Array:
    """For a target of integers or bools, where NaN would hide why they are refused."""
    column = read_primitive(value, name)
    if column.is_nullable_integer:
        text = f"is null, which a target of dtype {dtype} cannot hold"
        raise about_item(TypeError, name, _first_null(column), text)
    return column.filled()


def read_indices(value: object, name: str) -> Array:
    """The caller checks the dtype."""
    column = read_primitive(value, name)
    if column.is_nullable_integer:
        text = (
            "is null, but must be an integer; drop or fill the nulls, and among ids or labels pass "
            "the fill as ignore to skip them"
        )
        raise about_item(ValueError, name, _first_null(column), text)
    return column.filled()


def all_values(column: Column) -> Array:
    """Whatever its type, with a Python object for each entry that needs one."""
    if isinstance(column, Dictionary):
        return column.categories.take(column.codes)
    if isinstance(column, Strings):
        return column.take(np.arange(*column.shape))
    nulls = column.nulls()
    return column.presented(column.filled()[~nulls], nulls).reshape(column.shape)


def read_strings(value: object, name: str) -> Array:
    """As an array of fixed width, for a target that has one."""
    read = _read(value, name)
    if isinstance(read, list):
        array = np.stack([all_values(column) for _, column in read], -1)
    else:
        array = all_values(read)
    if array.dtype != object:
        return array
    for at, item in np.ndenumerate(array):
        if not isinstance(item, str | bytes):
            raise about_item(TypeError, name, at, f"is {item!r}, but must be a string")
        if item[-1:] in ("\0", b"\0"):
            raise about_item(ValueError, name, at, "ends in a NUL, which a fixed width would lose")
    return np.array(array.tolist())


def read_measurements(value: object, name: str) -> Primitive:
    """For the bins, which compare exactly. Python's times count as times."""
    column = read_primitive(value, name) if is_column(value) else None
    column = column or Primitive.of(read_array(value, name))
    if column.dtype == object:
        objects = column.filled()
        column = times.from_objects(objects, name) or lists.integers_among(objects) or column
    if column.is_nullable_integer and _first_rounded(column) is None:
        return Primitive.of(column.filled(np.nan, np.float64))
    return column


def split_keys(value: Any, name: str, one_entry: bool = False) -> dict[str, Any] | None:
    """The items of a tuple of several keys, by their names. None for any other value.

    A tuple of scalars is a sequence, unless the caller knows it to be `one_entry`.
    """
    if not isinstance(value, tuple) or (lists.are_scalars(value) and not one_entry):
        return None
    if not value:
        raise ValueError(f"{name} is an empty tuple, but must hold at least one array")
    return {f"{name}[{k}]": item for k, item in enumerate(value)}


def read_key(value: object, name: str) -> tuple[Named, bool]:
    """One key, or those of a frame, and whether it was a frame."""
    read = _read(value, name) if is_column(value) else lists.read_exactly(value, name)
    return (read, True) if isinstance(read, list) else ([(name, read)], False)


def read_keys(value: object, name: str, one_entry: bool = False) -> tuple[Named, bool]:
    """The keys, and whether they were given as several."""
    items = split_keys(value, name, one_entry)
    if items is None:
        return read_key(value, name)
    return [each for own, item in items.items() for each in read_key(item, own)[0]], True
