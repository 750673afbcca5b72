"""A producer of Arrow's C structs, which counts their releases and can break their rules."""

import ctypes
import gc
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p

import numpy as np
import pyarrow as pa
import pytest

import cyops

Release = CFUNCTYPE(None, c_void_p)


class Schema(ctypes.Structure):
    _fields_ = [
        *[(name, c_char_p) for name in ("format", "name", "metadata")],
        *[(name, c_int64) for name in ("flags", "n_children")],
        *[(name, c_void_p) for name in ("children", "dictionary", "release", "private_data")],
    ]


class Array(ctypes.Structure):
    _fields_ = [
        *[
            (name, c_int64)
            for name in ("length", "null_count", "offset", "n_buffers", "n_children")
        ],
        *[(name, c_void_p) for name in ("buffers", "children", "dictionary", "release", "private")],
    ]


class Stream(ctypes.Structure):
    _fields_ = [(name, c_void_p) for name in ("schema", "next", "error", "release", "private")]


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Producer:
    """Each chunk is a length, its buffers, and any other members of its struct."""

    def __init__(self, code, *chunks, fails_at=None):
        self.code, self.chunks, self.fails_at = code, list(chunks), fails_at
        self.kept, self.releases = [], []
        self.message = ctypes.create_string_buffer(b"the disk is on fire")

    def callback(self, prototype, function):
        self.kept.append(prototype(function))
        return ctypes.cast(self.kept[-1], c_void_p).value

    def releasing(self, struct):
        number = len(self.releases)
        self.releases.append(0)

        def release(address):
            self.releases[number] += 1
            type(struct).from_address(address).release = None

        struct.release = self.callback(Release, release)
        self.kept.append(struct)
        return struct

    def schema(self):
        return self.releasing(Schema(self.code))

    def array(self, length, buffers, members=()):
        buffers = [each if each is None else np.array(each) for each in buffers]
        pointers = (c_void_p * len(buffers))(*(b if b is None else b.ctypes.data for b in buffers))
        self.kept += [buffers, pointers]
        array = Array(length, -1, 0, len(buffers), 0, ctypes.addressof(pointers))
        for name, value in dict(members).items():
            setattr(array, name, value)
        return self.releasing(array)

    def assert_all_released_once(self):
        gc.collect()
        assert self.releases == [1] * len(self.releases) != []


class ArrayProducer(Producer):
    def __arrow_c_array__(self, requested_schema=None):
        structs = {b"arrow_schema": self.schema(), b"arrow_array": self.array(*self.chunks[0])}
        self.kept += structs
        return tuple(new_capsule(ctypes.addressof(s), name, None) for name, s in structs.items())


class StreamProducer(Producer):
    NAME = b"arrow_array_stream"

    def __arrow_c_stream__(self, requested_schema=None):
        steps = iter(range(99))

        def get_schema(_, out):
            if next(steps) == self.fails_at:
                return 5
            out[0] = self.schema()
            return 0

        def get_next(_, out):
            if next(steps) == self.fails_at:
                return 5
            out[0] = self.array(*self.chunks.pop(0)) if self.chunks else Array()
            return 0

        stream = Stream(
            self.callback(CFUNCTYPE(c_int, c_void_p, POINTER(Schema)), get_schema),
            self.callback(CFUNCTYPE(c_int, c_void_p, POINTER(Array)), get_next),
            self.callback(CFUNCTYPE(c_void_p, c_void_p), lambda _: ctypes.addressof(self.message)),
        )
        return new_capsule(ctypes.addressof(self.releasing(stream)), self.NAME, None)


PRODUCERS = [ArrayProducer, StreamProducer]
TEXT = np.frombuffer(b"abcabc", np.uint8)


def offsets(*items):
    return np.array(items, np.int32)


def views(*items):
    return np.array(items, np.int32), np.zeros(20, np.uint8), np.array([20])


@pytest.mark.parametrize("producer", PRODUCERS)
def test_every_struct_is_released_once(producer):
    calls = cyops.bincount, cyops.factorize, lambda x: cyops.histogram([1], x)
    for call in calls:
        given = producer(b"l", (3, [None, [0, 1, 2]]))
        result = call(given)
        given.assert_all_released_once()
        np.testing.assert_equal(result, call([0, 1, 2]))


@pytest.mark.parametrize("producer", PRODUCERS)
def test_an_unknown_null_count_and_an_offset_within_a_byte(producer):
    validity = np.packbits([0] * 11 + [1, 0, 1, 0], bitorder="little")
    given = producer(b"l", (3, [validity, np.arange(15)], {"offset": 11}))
    assert cyops.factorize(given, dropna=False)[1].tolist() == [11, None, 13]
    given = producer(b"l", (1, [validity, np.arange(15)], {"offset": 11}))
    assert cyops.bincount(given).argmax() == 11


@pytest.mark.parametrize("producer", PRODUCERS)
@pytest.mark.parametrize(("code", "chunk", "error", "message"), [
    (b"+l", (1, [None, offsets(0, 0)]), TypeError, "has type list"),
    (b"?!", (1, []), TypeError, r"has type unknown \(Arrow's '\?!'\)"),
    (b"l", (1, [None]), ValueError, "has no buffer 1"),
    (b"l", (1, [None, None]), ValueError, "buffer 1 is missing"),
    (b"l", (-1, [None, [0]]), ValueError, "has length -1"),
    (b"u", (3, [None, offsets(0, 3, 10**9, 6), TEXT]), ValueError, r"keys\[1\] .* out of range"),
    (b"u", (3, [None, offsets(0, 3, 2, 6), TEXT]), ValueError, r"keys\[1\] .* out of range"),
    (b"u", (2, [None, offsets(-3, 3, 6), TEXT]), ValueError, r"keys\[0\] .* out of range"),
    (b"U", (2, [None, [0, 3, -(2**63)], TEXT]), ValueError, r"keys\[0\] .* out of range"),
    (b"vu", (1, [None, *views(13, 0, 1, 0)]), ValueError, r"keys\[0\] .* out of range"),
    (b"vu", (1, [None, *views(13, 0, -1, 0)]), ValueError, r"keys\[0\] .* out of range"),
    (b"vu", (1, [None, *views(13, 0, 0, 8)]), ValueError, r"keys\[0\] .* out of range"),
    (b"vu", (1, [None, *views(-1, 0, 0, 0)]), ValueError, r"keys\[0\] .* out of range"),
    (b"u", (1, [None, offsets(0, 1), np.uint8([255])]), ValueError, r"keys\[0\] is not UTF-8"),
])  # fmt: skip
def test_bad_data_is_an_error_and_is_released(code, chunk, error, message, producer):
    for call in cyops.value_counts, lambda x: cyops.factorize((x, [0] * abs(chunk[0]))):
        given = producer(code, chunk)
        with pytest.raises(error, match=message.replace("keys", r"keys(\[0\])?")):
            call(given)
        given.assert_all_released_once()


@pytest.mark.parametrize("fails_at", range(4))
def test_a_stream_that_fails(fails_at):
    given = StreamProducer(b"l", (1, [None, [0]]), (1, [None, [1]]), fails_at=fails_at)
    with pytest.raises(ValueError, match="x is an Arrow stream that failed: the disk is on fire"):
        cyops.bincount(given)
    given.assert_all_released_once()


def test_a_reader_that_raises_in_python():
    def batches():
        yield pa.record_batch({"a": [1]})
        raise RuntimeError("no more")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches())
    with pytest.raises(ValueError, match=r"(?s)stream that failed.*no more"):
        cyops.value_counts(reader)


def test_capsules_that_were_used_or_are_none():
    class Giving:
        def __init__(self, capsules):
            self.__arrow_c_array__ = lambda: capsules

    used = Giving(pa.array([0]).__arrow_c_array__())
    assert cyops.bincount(used).tolist() == [1]
    with pytest.raises(ValueError, match="already released"):
        cyops.bincount(used)
    with pytest.raises(TypeError, match="in place of a capsule named arrow_schema"):
        cyops.bincount(Giving((1, 2)))


@pytest.mark.parametrize("index", [-1, 2, 127])
def test_a_dictionary_index_out_of_range(index):
    def column(mask):
        indices = pa.array(np.int8([0, index]), mask=np.array(mask))
        chunk = pa.DictionaryArray.from_arrays(indices, [7, 8], safe=False)
        return pa.chunked_array([chunk[:1], chunk])

    for call in cyops.bincount, cyops.factorize:
        with pytest.raises(ValueError, match=rf"\[2\] .* index {index} is not in \[0, 2\)"):
            call(column([False, False]))
    assert cyops.factorize(column([False, True]))[0].tolist() == [0, 0, -1]


def test_pyarrow_gets_its_memory_back():
    gc.collect()
    before = pa.total_allocated_bytes()
    table = pa.table({"a": pa.array(["x", None] * 50).dictionary_encode(), "b": range(100)})
    result = cyops.factorize(table), cyops.histogram(table["b"], table["b"])
    del table
    gc.collect()
    assert (pa.total_allocated_bytes(), len(result)) == (before, 2)
