"""Numbers the keys that have no fixed width, objects and StringDType, so that one word holds each.

A missing key gets the bits of NaT.
"""

cdef enum:
    INTERNED = 256  # keys at a time

cdef extern from "numpy/arrayobject.h" nogil:
    ctypedef struct npy_static_string:
        size_t size
        const char* buf
    void* NpyString_acquire_allocator(void* dtype)
    void NpyString_release_allocator(void* allocator)
    int NpyString_load(void* allocator, const void* packed, npy_static_string* text)


@cython.internal
cdef class Interner:
    """Gives equal keys equal numbers, also in different arrays of one dtype."""
    cdef str name
    cdef KeyTable key_table
    cdef uint64_t salt
    cdef bint colliding

    cdef int number_stretch(self, object keys, intp start, cnp.ndarray numbers) except -1:
        """Number as many keys as `numbers` has room for."""
        cdef Operand items
        cdef intp n, done, count = numbers.shape[0]
        attach_flat(&items, keys)
        for done in range(0, count, INTERNED):
            PyErr_CheckSignals()
            n = min(count - done, <intp>INTERNED)
            self.key_table.reserve(n, 0)
            self.intern(keys, &items, start + done, n, <int64_t*>numbers.data + done)
        return 0

    cdef intp number_hashes(self, uint64_t* hashes, intp count, intp* out, intp* added) noexcept:
        """Lists the places of the new ones, and returns how many. The table must have room."""
        key_loops().scramble(hashes, hashes, count, self.salt)
        if self.colliding:
            collide(hashes, count)
        return add_hashes(
            self.key_table.seen.table, hashes, count, out, added, <char*>hashes, False)

    cdef int intern(
        self, cnp.ndarray keys, const Operand* items, intp start, intp count, int64_t* out
    ) except -1:
        raise NotImplementedError


cdef inline const void* item_at(const Operand* items, intp i) noexcept:
    return items.data + offset_of(&items.entries, i)


@cython.final
@cython.internal
cdef class Objects(Interner):
    """By their own hash and equality. A dict would wait for each miss of the cache in turn."""
    cdef list known  # the first key with each hash
    cdef dict others  # their numbers are negative

    cdef int intern(
        self, cnp.ndarray keys, const Operand* items, intp start, intp count, int64_t* out
    ) except -1:
        cdef uint64_t[INTERNED] hashes
        cdef intp[INTERNED] places, numbers
        cdef intp[2 * INTERNED] added
        cdef PyObject* pointer
        cdef list present = []  # it keeps them alive, whatever their methods do to the array
        cdef intp i, n = 0
        for i in range(count):
            prefetch((<void**>item_at(items, start + i))[0])
        for i in range(count):
            pointer = (<PyObject**>item_at(items, start + i))[0]
            key, out[i] = <object>pointer if pointer else None, NAT
            try:
                hashes[n], places[n] = hash(key), i
            except TypeError as error:
                raise about_item(
                    TypeError, self.name, np.unravel_index(start + i, shape_of(keys)),
                    f"is a {type(key).__name__}, which cannot be a key: {error}") from None
            if not is_missing(key):
                present.append(key)
                n += 1
        for i in range(self.number_hashes(hashes, n, numbers, added)):
            self.known.append(present[added[i]])
        self.key_table.seen.table.count = len(self.known)
        for i in range(n):
            prefetch(PyList_GET_ITEM(self.known, numbers[i]))
        for i in range(n):
            if not PyObject_RichCompareBool(present[i], self.known[numbers[i]], Py_EQ):
                numbers[i] = self.others.setdefault(present[i], ~len(self.others))
            out[places[i]] = numbers[i]
        return 0


@cython.final
@cython.internal
cdef class Texts(Interner):
    """A code's first is where the heap has its length, and then its bytes."""
    cdef cnp.ndarray heap
    cdef intp used

    cdef int keep(self, npy_static_string text) except -1:
        cdef cnp.ndarray old = self.heap
        cdef intp end = self.used + 8 + (text.size + 7) // 8 * 8
        if end > old.shape[0]:
            self.heap = new_scratch(2 * end, False)
            memcpy(self.heap.data, old.data, self.used)
        (<size_t*>(self.heap.data + self.used))[0] = text.size
        if text.size:
            memcpy(self.heap.data + self.used + 8, text.buf, text.size)
        self.key_table.seen.firsts[self.key_table.seen.table.count] = self.used
        self.key_table.seen.table.count += 1
        self.used = end
        return 0

    cdef int number(self, const npy_static_string* texts, intp count, intp* out) except -1:
        cdef uint64_t[INTERNED] hashes
        cdef intp[2 * INTERNED] added
        cdef const char* known
        cdef intp i
        for i in range(count):
            hashes[i] = hash_bytes(texts[i].buf, texts[i].size, self.salt)
        for i in range(self.number_hashes(hashes, count, out, added)):
            self.keep(texts[added[i]])
        for i in range(count):
            prefetch(self.heap.data + self.key_table.seen.firsts[out[i]])
        for i in range(count):
            known = self.heap.data + self.key_table.seen.firsts[out[i]]
            if (<size_t*>known)[0] != texts[i].size or (
                    texts[i].size and memcmp(known + 8, texts[i].buf, texts[i].size)):
                report_collision()
        return 0

    cdef int intern(
        self, cnp.ndarray keys, const Operand* items, intp start, intp count, int64_t* out
    ) except -1:
        cdef npy_static_string[INTERNED] texts
        cdef bint[INTERNED] null
        cdef intp i
        cdef void* allocator
        # NumPy reads a null as the empty string, or as the dtype's missing value if that is one.
        stand_in = getattr(keys.dtype, "na_object", "")
        cdef bint nullable = not isinstance(stand_in, str)
        cdef bytes default = b"" if nullable else stand_in.encode()
        allocator = NpyString_acquire_allocator(<void*>cnp.PyArray_DESCR(keys))
        try:
            for i in range(count):
                null[i] = NpyString_load(allocator, item_at(items, start + i), &texts[i])
                if null[i]:
                    texts[i] = npy_static_string(len(default), default)
            self.number(texts, count, <intp*>out)
        finally:
            NpyString_release_allocator(allocator)
        for i in range(count if nullable else 0):
            out[i] = NAT if null[i] else out[i]
        return 0


cdef Interner interner_for(cnp.ndarray keys, str name, intp attempt):
    cdef Interner new
    if keys.descr.kind == c"O":
        new = Objects.__new__(Objects)
        (<Objects>new).known, (<Objects>new).others = [], {}
    else:
        new = Texts.__new__(Texts)
        (<Texts>new).heap = new_scratch(1000, False)
    new.name, new.key_table, new.salt = name, new_key_table(0), salt_for(attempt)
    new.colliding = tuning.strategy == BY_COLLIDING and attempt == 0
    return new
