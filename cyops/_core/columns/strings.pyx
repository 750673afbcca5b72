"""The strings of a column, where they lie in Arrow's buffers."""

cdef enum:
    TAKEN_AT_ONCE = 128  # strings, whose misses of the cache then overlap

cdef dict LAYOUTS = {
    "small": SMALL_OFFSETS, "large": LARGE_OFFSETS, "views": VIEWS, "fixed": FIXED_SIZE}


@cython.final
cdef class StringBuffers:
    """Each chunk has `length` entries, the `locators` of their layout, and its `heaps` of bytes."""

    def __init__(self, str name, str layout, bint binary, list chunks not None):
        cdef cnp.ndarray array, starts = np.cumsum([0] + [chunk.length for chunk in chunks])
        cdef cnp.ndarray storage = new_scratch(len(chunks) * sizeof(StringChunk), False)
        cdef cnp.ndarray heap_storage = new_scratch(
            sum([len(chunk.heaps) for chunk in chunks]) * sizeof(Heap), False)
        cdef StringChunk* each = <StringChunk*>storage.data
        cdef Heap* heap = <Heap*>heap_storage.data
        cdef intp k
        for k, chunk in enumerate(chunks):
            array = chunk.locators
            each[k] = StringChunk(
                array.data, heap, len(chunk.heaps), array.nbytes // chunk.length,
                validity_of(chunk))
            self.has_nulls |= chunk.validity is not None
            for array in chunk.heaps:
                heap[0] = Heap(array.data, array.nbytes)
                heap += 1
        self.chunks.layout, self.chunks.count = LAYOUTS[layout], len(chunks)
        self.chunks.each, self.chunks.starts = each, <intp*>starts.data
        self.name, self.binary, self.size = name, binary, starts[len(chunks)]
        self.kept = [chunks, starts, storage, heap_storage]

    cdef Text text(self, intp entry) noexcept:
        if not 0 <= entry < self.size:
            return Text(NULL, NULL_TEXT, 0)
        cdef intp number = chunk_at(self.chunks.starts, self.chunks.count, entry)
        cdef const StringChunk* chunk = self.chunks.each + number
        cdef intp i = entry - self.chunks.starts[number]
        cdef Text text
        if self.chunks.layout == SMALL_OFFSETS:
            text = text_at(chunk, <const int32_t*>chunk.locators, i)
        elif self.chunks.layout == LARGE_OFFSETS:
            text = text_at(chunk, <const int64_t*>chunk.locators, i)
        elif self.chunks.layout == VIEWS:
            text = text_at(chunk, <const View*>chunk.locators, i)
        else:
            text = text_at(chunk, <const char*>chunk.locators, i)
        return text

    cdef object as_object(self, Text text, intp entry):
        if text.size == BAD_TEXT:
            raise about_item(
                ValueError, self.name, (entry,),
                "is not valid Arrow data: the offset of its string is out of range")
        if text.size == NULL_TEXT:
            return None
        if self.binary:
            return PyBytes_FromStringAndSize(text.data, text.size)
        try:
            return PyUnicode_DecodeUTF8(text.data, text.size, NULL)
        except UnicodeDecodeError as error:
            raise about_item(ValueError, self.name, (entry,), f"is not UTF-8: {error}") from None

    cdef int check(self) except -1:
        """Raise for the first bad string, if a loop has met one."""
        cdef intp entry
        if not atomic_load(&self.chunks.bad):
            return 0
        for entry in range(self.size):
            if self.text(entry).size == BAD_TEXT:
                self.as_object(self.text(entry), entry)
        raise ValueError(f"{self.name} held a bad offset, and was rewritten during the call")

    def take(self, positions):
        """Those strings as an array of objects. A null is None, and so is a position of -1."""
        cdef cnp.ndarray places = np.ascontiguousarray(positions, np.intp)
        cdef cnp.ndarray[object] out = np.empty(len(places), object)
        cdef const intp* entries = <intp*>places.data
        cdef Text[TAKEN_AT_ONCE] texts
        cdef intp i, first, count
        for first in range(0, places.shape[0], TAKEN_AT_ONCE):
            PyErr_CheckSignals()
            count = min(places.shape[0] - first, <intp>TAKEN_AT_ONCE)
            for i in range(count):
                texts[i] = self.text(entries[first + i])
                prefetch(texts[i].data)
            for i in range(count):
                out[first + i] = self.as_object(texts[i], entries[first + i])
        return out
