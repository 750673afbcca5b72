"""Random columns of each type, with nulls, slices and chunks, as each library holds them."""

import datetime
import decimal
import io
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

INTEGERS = [pa.int8(), pa.uint16(), pa.int32(), pa.int64(), pa.uint64()]
NUMBERS = [pa.bool_(), *INTEGERS, pa.float32(), pa.float64()]
ZONED = pa.timestamp("ns", "Europe/Rome")
TIMES = [pa.date32(), pa.timestamp("ms"), ZONED, pa.duration("us")]
STRINGS = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view()]
OBJECTS = [pa.binary(3), pa.decimal128(38, 4), pa.time64("us")]
CATEGORIES = [pa.dictionary(pa.int8(), pa.string()), pa.dictionary(pa.uint32(), pa.int64())]
KEY_TYPES = [*NUMBERS, *TIMES, *STRINGS, *OBJECTS, *CATEGORIES]


def stored_type(kind):
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def some_strings(rng, count):
    """Of sizes around those at which a view or a record is full, and alike but for one byte."""
    sizes = rng.choice([0, 1, 2, 7, 8, 11, 12, 13, 16, 23, 24, 25, 40, 100], count)
    texts = [["x"] * size for size in sizes]
    for text in filter(None, texts):
        text[rng.integers(len(text))] = ["a", "b", "\0", "é"][rng.integers(4)]
    return list(map("".join, texts))


def some_values(rng, kind, count, small):
    """Python's values, but ticks for times. Unless `small`, integers reach their extremes."""
    if pa.types.is_boolean(kind):
        return [False, True]
    if pa.types.is_integer(kind):
        info = np.iinfo(kind.to_pandas_dtype())
        near_ends = [info.max, info.max - 1, info.min, info.min + 1]
        return [*rng.integers(100, size=count).tolist(), *([] if small else near_ends)]
    if pa.types.is_floating(kind):
        return (rng.integers(-999, 999, count) / 8).tolist()
    if kind in TIMES:  # among them the hour that Rome had twice
        return (
            rng.integers(99, size=count) + (1_729_990_800 * 10**9 - 50) * (kind == ZONED)
        ).tolist()
    if pa.types.is_decimal(kind):
        return [decimal.Decimal(f"{k}{'0' * 30}.0001") for k in rng.integers(-99, 99, count)]
    if pa.types.is_time(kind):
        return [
            datetime.time(k % 24, microsecond=k) for k in rng.integers(999, size=count).tolist()
        ]
    if pa.types.is_fixed_size_binary(kind):
        return [bytes(rng.integers(3, size=3).tolist()) for _ in range(count)]
    texts = some_strings(rng, count)
    return [text.encode() for text in texts] if "binary" in str(kind) else texts


def some_items(rng, kind, length, nulls, small=False):
    pool = some_values(rng, stored_type(kind), int(rng.choice([2, 40])), small)
    return [None if rng.random() < nulls else pool[k] for k in rng.integers(len(pool), size=length)]


def in_chunks(rng, items, kind):
    """Each chunk is a slice of a longer array, and has its own dictionary."""
    cuts = [0, *sorted(rng.integers(len(items) + 1, size=rng.choice([0, 1, 5]))), len(items)]
    chunks = []
    for start, end in itertools.pairwise(cuts):
        before = min(start + 1, int(rng.integers(20))) * items[-1:]
        chunk = pa.array(before + items[start:end] + items[:3], stored_type(kind))
        if pa.types.is_dictionary(kind):
            chunk = chunk.dictionary_encode(rng.choice(["mask", "encode"])).cast(kind)
        chunks.append(chunk.slice(len(before), end - start))
    return pa.chunked_array(chunks, kind)


class OnlyStream:
    """It has nothing but the PyCapsule interface, and can be read once."""

    def __init__(self, source):
        self._sources = [source]

    def __arrow_c_stream__(self, requested_schema=None):
        return self._sources.pop().__arrow_c_stream__()


class OnlyArray:
    def __init__(self, array):
        self._array = array

    def __arrow_c_array__(self, requested_schema=None):
        return self._array.__arrow_c_array__()


def decoded(chunks):
    return chunks.cast(stored_type(chunks.type))


def recoded(chunks):
    """Parquet and pandas take no null within a dictionary."""
    is_dictionary = pa.types.is_dictionary(chunks.type)
    return decoded(chunks).dictionary_encode() if is_dictionary else chunks


def through_parquet(chunks, read):
    file = io.BytesIO()
    pq.write_table(pa.table({"a": recoded(chunks)}), file, row_group_size=max(len(chunks) // 3, 1))
    file.seek(0)
    return read(file)["a"]


def _numpy_backed(kind):
    if pa.types.is_boolean(kind):
        return pd.BooleanDtype()
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return pd.array(np.zeros(0, kind.to_pandas_dtype())).dtype
    return pd.StringDtype("python") if "string" in str(kind) else None


def in_pandas(chunks):
    """With labels that are not its positions."""
    series = recoded(chunks).to_pandas(types_mapper=_numpy_backed, date_as_object=False)
    return series.set_axis(range(len(series), 0, -1))


def _one_array(chunks):
    return pa.concat_arrays(recoded(chunks).chunks or [pa.array([], chunks.type)])


HOLDERS = {
    "arrow": lambda chunks: chunks,
    "array": lambda chunks: OnlyArray(
        chunks.chunk(0) if chunks.num_chunks == 1 else _one_array(chunks)
    ),
    "stream": OnlyStream,
    "parquet": lambda chunks: through_parquet(chunks, pq.read_table),
    "polars": lambda chunks: pl.Series(recoded(chunks)),
    "polars-parquet": lambda chunks: through_parquet(chunks, pl.read_parquet),
    "pandas": in_pandas,
    "pandas-index": lambda chunks: pd.Index(in_pandas(chunks)),
    "pandas-arrow": lambda chunks: pd.arrays.ArrowExtensionArray(chunks),
}


def as_items(array, kind):
    """What cyops returned, in the form that `some_items` has."""
    if kind not in TIMES:
        return [None if item is pd.NA or item != item else item for item in array.tolist()]
    if array.dtype == object:
        array = np.array([time.to_numpy() for time in array], "M8[ns]")
    ticks = array.astype(plain_dtype(kind))
    return [None if np.isnat(time) else int(time.astype(np.int64)) for time in ticks]


def plain_dtype(kind):
    kind = stored_type(kind)
    if kind not in TIMES:
        return np.dtype(kind.to_pandas_dtype())
    return np.dtype(["M8[D]", "M8[ms]", "M8[ns]", "m8[us]"][TIMES.index(kind)])


def plain_array(items, kind):
    """The NumPy array of the same values. A null makes float64 of integers."""
    dtype = plain_dtype(kind)
    if dtype.kind in "Mm":
        return np.array([-(2**63) if item is None else item for item in items], "i8").view(dtype)
    return np.array(items, float if None in items and dtype.kind in "biu" else dtype)
