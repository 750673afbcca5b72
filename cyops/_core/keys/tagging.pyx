"""Counts numbers that are mostly distinct, whose table would outgrow the cache.

The low bits of each word give way to its position. One vector sort of these tags then brings equal
keys together, each run led by its first appearance.
"""
cimport numpy as cnp
from libc.stdint cimport UINT64_MAX, int32_t, uint64_t

from cyops._core.base.arguments cimport allocate, scratch
from cyops._core.base.cyops_pool cimport BY_TAGS, note
from cyops._core.base.dtypes cimport dtype_of
from cyops._core.keys.reading cimport KeyReader, Keys, missing_word, new_reader, read_keys
from cyops._loops.base.support cimport bit_length, intp, prefetch
from cyops._loops.base.table cimport BLOCK, I64

cnp.import_array()

cdef struct Tagging:
    const Keys* keys
    intp count
    uint64_t places  # the bits of a tag that hold the position
    uint64_t* tags  # in the end, the first positions
    uint64_t* words  # and their counts
    int32_t* repeats  # of the key that first appears there, or else -1


cdef void write_tags(Tagging job) noexcept nogil:
    cdef intp i, n, start = 0
    while start < job.count:
        n = min(job.count - start, <intp>BLOCK)
        read_keys(job.keys, start, n, job.words + start, NULL, NULL)
        for i in range(start, start + n):
            job.tags[i] = job.words[i] & ~job.places | <uint64_t>i
        start += n


cdef bint count_repeats(Tagging job) noexcept nogil:
    """False if two words differ only in the bits that their tags leave out."""
    cdef intp[BLOCK] followers
    cdef intp i, j, n, first = 0, last = -1, start = 1
    cdef uint64_t place, clashes = 0
    while start < job.count:
        n = 0
        for i in range(start, min(start + BLOCK, job.count)):
            followers[n] = i
            n += job.tags[i] ^ job.tags[i - 1] <= job.places
        for j in range(2 * n):
            place = job.tags[followers[j // 2] - j % 2] & job.places
            prefetch(job.words + place)
            prefetch(job.repeats + place)
        for j in range(n):
            i, place = followers[j], job.tags[followers[j]] & job.places
            first += <intp>(job.tags[i - 1] & job.places) - first & -<intp>(i != last + 1)
            clashes |= job.words[place] ^ job.words[first]
            job.repeats[first] += 1
            job.repeats[place], last = -1, i
        start += BLOCK
    return not clashes


cdef intp list_firsts(Tagging job) noexcept nogil:
    cdef uint64_t missing = missing_word(job.keys)
    cdef bint kept, keeping = not job.keys.dropping
    cdef intp i, n = 0
    for i in range(job.count):
        kept = (job.repeats[i] >= 0) & ((job.words[i] != missing) | keeping)
        job.tags[n], job.words[n] = i, job.repeats[i] + 1
        n += kept
    return n


cdef tuple count_by_tags(cnp.ndarray keys, list names, bint dropna):
    """Where each key first appears, and a longer array that starts with their counts.

    None if two tags clash, which the salt makes rare.
    """
    cdef KeyReader reader = new_reader([keys], names, dropna, 0, False)
    cdef intp distinct = -1, count = cnp.PyArray_SIZE(keys)
    cdef cnp.ndarray words = allocate(1, &count, dtype_of(I64), False, None, None)
    cdef cnp.ndarray tags = allocate(1, &count, dtype_of(I64), False, None, None)
    cdef cnp.ndarray repeats = scratch(count * sizeof(int32_t), True)
    cdef Tagging job = Tagging(
        &reader.keys, count, UINT64_MAX >> (2 if reader.keys.colliding else 64 - bit_length(count)),
        <uint64_t*>tags.data, <uint64_t*>words.data, <int32_t*>repeats.data)
    with nogil:
        write_tags(job)
    cnp.PyArray_Sort(tags, 0, cnp.NPY_QUICKSORT)
    with nogil:
        if count_repeats(job):
            distinct = list_firsts(job)
    note(BY_TAGS)
    return None if distinct < 0 else (tags[:distinct], words)
