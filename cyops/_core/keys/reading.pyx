"""Reads a block of keys as one word each. A wider key is a record, and its word is a hash of it."""
cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.arguments cimport as_array, scratch
from cyops._core.base.cyops_pool cimport tuning
from cyops._core.base.dtypes cimport REAL, array_kind, infinity_bits, is_time, kind_for, rank_of
from cyops._core.base.walking cimport Operand, attach_flat, locate, read_block
from cyops._core.keys.codebook cimport collide, salt_for
from cyops._core.keys.interning cimport INTERNED, Interner, interner_for
from cyops._loops.base cimport fetching, table
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport ceil_div, intp, prefetch
from cyops._loops.base.table cimport BLOCK, Kind, Rows, loops, row_at
from cyops._loops.keys.probing cimport absorb

from collections.abc import Iterator, MappingView

import numpy as np

from cyops._core.base.lossless import unchanged

cnp.import_array()


cdef inline bint is_string(cnp.dtype dtype) noexcept:
    return dtype.kind == c"S" or dtype.kind == c"U"


cdef inline bint is_interned(cnp.dtype dtype) noexcept:
    return dtype.kind == c"O" or dtype.kind == c"T"


cdef cnp.ndarray as_keys(object value, str name):
    cdef cnp.ndarray keys = as_array(value, name)
    if not (rank_of(array_kind(keys)) <= REAL or is_time(keys.descr) or is_string(keys.descr)
            or is_interned(keys.descr)):
        raise TypeError(
            f"{name} has dtype {keys.dtype}, but must hold integers, bool, floats of up to 64 "
            "bits, times, strings or objects; pass the parts of a record or a complex number as a "
            "tuple")
    if keys is value:
        return keys
    if keys.ndim == 0 and isinstance(value, (Iterator, MappingView, set, dict)):
        raise TypeError(f"{name} is a {type(value).__name__}, but must be an array or a list")
    return unchanged(value, keys)


cdef int attach_column(KeyColumn* column, cnp.ndarray keys) except -1:
    """Numbers and times are read as their bits. Strings stay opaque."""
    attach_flat(&column.items, keys)
    cdef Kind kind = column.items.kind
    column.origin, column.words = 0, max(ceil_div(column.items.size, 8), 1)
    column.infinity = infinity_bits(kind) if rank_of(kind) == REAL else 0
    column.nullable = column.infinity or is_time(keys.descr) or is_interned(keys.descr)
    if is_interned(keys.descr):
        column.words = 1
    elif kind != table.BOOL and not is_string(keys.descr):
        column.items.kind = kind_for(c"u", column.items.size)
    return 0


@cython.final
cdef class KeyReader:
    cdef int point_at(self, list arrays) except -1:
        """They must have the dtypes of any before them."""
        cdef intp k
        self.arrays = arrays
        for k in range(self.keys.column_count):
            attach_column(&self.keys.columns[k], arrays[k])
        return 0

    cdef int prepare(self, intp start, intp count) except -1:
        """Do for these entries what needs the GIL."""
        cdef KeyColumn* column
        cdef Operand items
        cdef cnp.ndarray numbers
        cdef Interner interner
        cdef intp k, n, done
        for k in range(self.keys.column_count):
            interner = self.interners[k]
            if interner is None:
                continue
            self.interned[k] = None
            numbers = scratch(8 * count, False).view(np.uint64)
            self.interned[k] = numbers
            attach_flat(&items, self.arrays[k])
            for done in range(0, count, INTERNED):
                PyErr_CheckSignals()
                n = min(count - done, <intp>INTERNED)
                interner.codebook.reserve(n, 0)
                interner.intern(
                    self.arrays[k], &items, start + done, n, <int64_t*>numbers.data + done)
            column = &self.keys.columns[k]
            attach_flat(&column.items, numbers)
            column.origin = start
        return 0


cdef KeyReader new_reader(list arrays, list names, bint dropna, intp attempt):
    cdef KeyReader reader = KeyReader.__new__(KeyReader)
    cdef Keys* keys = &reader.keys
    cdef intp k, words = 0
    keys.column_count, keys.salt = len(arrays), salt_for(attempt)
    reader.storage = scratch(keys.column_count * sizeof(KeyColumn), False)
    keys.columns = <KeyColumn*>reader.storage.data
    reader.point_at(arrays)
    reader.interned, reader.interners = [None] * len(arrays), [None] * len(arrays)
    for k in range(keys.column_count):
        keys.columns[k].first_word = words
        words += keys.columns[k].words
        keys.dropping |= dropna and keys.columns[k].nullable
        if is_interned((<cnp.ndarray>arrays[k]).dtype):
            reader.interners[k] = interner_for(arrays[k], names[k], attempt)
    keys.width = words if words > 1 else 0
    keys.block = min(max(RECORD_WORDS // words, 1), <intp>BLOCK)
    keys.colliding = tuning.strategy == pool.BY_COLLIDING and attempt == 0
    return reader


cdef uint64_t missing_word(const Keys* keys) noexcept nogil:
    """No key that is whole has this word: a record's is odd."""
    cdef uint64_t word = 0 if keys.width else NAT
    if not keys.width:
        loops.scramble(&word, &word, 1, keys.salt)
    return word


cdef const uint64_t* read_numbers(
    const KeyColumn* column, intp start, intp count, uint64_t* buffer
) noexcept nogil:
    """Equal keys get equal bits."""
    cdef const char* bits = read_block(
        &column.items, 0, start - column.origin, count, table.U64, buffer)
    if not column.infinity:
        return <const uint64_t*>bits
    if bits != <char*>buffer:
        memcpy(buffer, bits, 8 * count)
    loops.canonical_floats(
        buffer, count, (<uint64_t>1 << 8 * column.items.size - 1) - 1, column.infinity)
    return buffer


cdef inline uint64_t mixed(uint64_t state) noexcept nogil:
    """After one multiply, keys in even steps may still crowd into some homes."""
    return (state ^ state >> 32) * 0x9e3779b97f4a7c15ULL


cdef inline uint64_t last_word(const char* text, intp size) noexcept nogil:
    """A longer text's last word overlaps the one before."""
    cdef uint64_t word = 0
    cdef intp j
    if size >= 8:
        memcpy(&word, text + size - 8, 8)
    for j in range(size if size < 8 else 0):
        word |= <uint64_t><unsigned char>text[j] << 8 * j
    return word


cdef inline Rows texts_at(
    const KeyColumn* column, intp start, intp count, void* spare
) noexcept nogil:
    cdef Rows rows = Rows(column.items.data, NULL, 0, 0)
    locate(&rows, &column.items.entries, start, count, <intp*>spare)
    return rows


cdef void record_texts(
    Rows rows, intp size, intp count, Keys keys, uint64_t* records, uint64_t* words
) noexcept nogil:
    """Copy one column into the records, and hash it into the words."""
    cdef uint64_t[2] pair
    cdef uint64_t state
    cdef const char* text
    cdef intp i, j, last = max(size - 1, 0) // 8
    for i in range(count):
        text, state = row_at(rows, i), words[i]
        prefetch(text + <intp>fetching.STREAM_AHEAD)
        for j in range(last // 2):
            memcpy(pair, text + 16 * j, 16)
            memcpy(records + 2 * j, text + 16 * j, 16)
            state = absorb(state, pair[0], pair[1], keys.salt)
        pair[0], pair[1] = last_word(text, size), 0
        if last % 2:
            pair[1] = records[last - 1] = last_word(text, 8 * last)
        records[last], words[i] = pair[0], mixed(absorb(state, pair[0], pair[1], keys.salt))
        records += keys.width


cdef void record_numbers(
    const uint64_t* bits, const uint64_t* next_bits, intp count, Keys keys, uint64_t* records,
    uint64_t* words
) noexcept nogil:
    """The same for a column of numbers and any next one, since a hash takes in two words."""
    cdef uint64_t word, next_word = 0
    cdef intp i
    for i in range(count):
        prefetch(<char*>(bits + i) + <intp>fetching.STREAM_AHEAD)
        word = records[i * keys.width] = bits[i]
        if next_bits:
            prefetch(<char*>(next_bits + i) + <intp>fetching.STREAM_AHEAD)
            next_word = records[i * keys.width + 1] = next_bits[i]
        words[i] = mixed(absorb(words[i], word, next_word, keys.salt))


cdef void read_keys(
    const Keys* keys, intp start, intp count, uint64_t* words, uint64_t* records, void* spare
) noexcept nogil:
    """`spare` has room for two words for each entry."""
    cdef const KeyColumn* column = keys.columns
    cdef const KeyColumn* end = column + keys.column_count
    cdef const uint64_t* bits = words
    cdef const uint64_t* next_bits
    cdef uint64_t seed = mixed(keys.salt)
    cdef intp i, k, width = keys.width
    cdef Rows rows
    if not width:
        if column.items.kind == table.OPAQUE:
            rows = texts_at(column, start, count, spare)
            for i in range(count):
                words[i] = last_word(row_at(rows, i), column.items.size)
        else:
            bits = read_numbers(column, start, count, words)
        loops.scramble(words, bits, count, keys.salt)
        return
    loops.fill(<char*>words, <char*>&seed, 8, count)
    while column < end:
        next_bits = NULL
        if column.items.kind == table.OPAQUE:
            record_texts(texts_at(column, start, count, spare), column.items.size, count, keys[0],
                         records + column.first_word, words)
        else:
            if column + 1 < end and column[1].items.kind != table.OPAQUE:
                next_bits = read_numbers(column + 1, start, count, <uint64_t*>spare + count)
            record_numbers(read_numbers(column, start, count, <uint64_t*>spare), next_bits, count,
                           keys[0], records + column.first_word, words)
        column += 2 if next_bits else 1
    for i in range(count if keys.dropping else 0):
        words[i] |= 1
    if keys.colliding:
        collide(words, count)
    for k in range(keys.column_count if keys.dropping else 0):
        for i in range(count if keys.columns[k].nullable else 0):
            words[i] &= -<uint64_t>(
                records[i * width + keys.columns[k].first_word] != <uint64_t>NAT)
