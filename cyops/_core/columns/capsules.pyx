"""Takes over the structs of Arrow's C data interface, as an object's capsules hand them out.

The structs are those of https://arrow.apache.org/docs/format/CDataInterface.html.
"""

cdef enum:
    DICTIONARY_ORDERED = 1  # among a schema's flags
    DEEPEST_NESTING = 32  # of types, which are read by recursion

cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept nogil
    void* private_data

cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept nogil
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept nogil
    const char* (*get_last_error)(ArrowArrayStream*) noexcept nogil
    void (*release)(ArrowArrayStream*) noexcept nogil
    void* private_data

Field = namedtuple("Field", "format name extension ordered children dictionary")


@cython.final
cdef class Owner:
    """Holds structs that were moved out of their capsules, and releases each once."""
    cdef ArrowSchema schema
    cdef ArrowArray array
    cdef ArrowArrayStream stream

    def __dealloc__(self):
        if self.schema.release:
            self.schema.release(&self.schema)
        if self.array.release:
            self.array.release(&self.array)
        if self.stream.release:
            self.stream.release(&self.stream)


@cython.final
cdef class ArrayData:
    """An Arrow array, or a child of one. Its buffers keep the whole array alive."""
    cdef Owner owner
    cdef ArrowArray* array
    cdef str name
    cdef readonly int64_t length, offset, null_count
    cdef readonly tuple addresses  # of its buffers

    def buffer(self, int64_t number, dtype, count):
        """Its first items, as a read-only array."""
        size = count * np.dtype(dtype).itemsize
        if not 0 <= number < self.array.n_buffers or not 0 <= size < 2 ** 62:
            raise malformed(self.name, f"it has no buffer {number} of {size} bytes")
        if size == 0:
            return np.zeros(count, dtype)
        if self.array.buffers[number] == NULL:
            raise malformed(self.name, f"its buffer {number} is missing")
        cdef cnp.npy_intp length = size
        cdef cnp.ndarray view = cnp.PyArray_SimpleNewFromData(
            1, &length, cnp.NPY_UINT8, <void*>self.array.buffers[number])
        cnp.PyArray_CLEARFLAGS(view, cnp.NPY_ARRAY_WRITEABLE)
        cnp.set_array_base(view, self.owner)
        items = view.view(dtype)
        return items if items.flags.aligned else items.copy()

    def child(self, int64_t number):
        if not 0 <= number < self.array.n_children:
            raise malformed(self.name, f"it has no child {number}")
        return array_data(self.owner, self.array.children[number], self.name)

    def dictionary(self):
        return array_data(self.owner, self.array.dictionary, self.name)


cpdef object malformed(str name, str fault):
    return ValueError(f"{name} is not valid Arrow data: {fault}")


cdef ArrayData array_data(Owner owner, ArrowArray* array, str name):
    if array == NULL:
        raise malformed(name, "a child or a dictionary that its type needs is missing")
    if array.length < 0 or array.offset < 0:
        raise malformed(name, f"it has length {array.length} and offset {array.offset}")
    cdef ArrayData data = ArrayData.__new__(ArrayData)
    data.owner, data.array, data.name = owner, array, name
    data.length, data.offset, data.null_count = array.length, array.offset, array.null_count
    data.addresses = tuple([<size_t>array.buffers[k] for k in range(array.n_buffers)])
    return data


cdef str text_of(const char* text):
    return "" if text == NULL else text.decode("utf-8", "replace")


cdef int32_t next_length(const char** metadata) noexcept:
    cdef int32_t length
    memcpy(&length, metadata[0], sizeof(length))
    metadata[0] += sizeof(length)
    return length


cdef bytes next_bytes(const char** metadata):
    cdef int32_t length = next_length(metadata)
    cdef const char* start = metadata[0]
    metadata[0] += length
    return start[:length]


cdef str extension_name(const char* metadata):
    """The metadata is a number of pairs, and then each key and value after its length."""
    for _ in range(next_length(&metadata) if metadata else 0):
        key = next_bytes(&metadata)
        value = next_bytes(&metadata)
        if key == b"ARROW:extension:name":
            return text_of(value)
    return None


cdef object field_of(const ArrowSchema* schema, str name, int depth):
    if depth > DEEPEST_NESTING:
        raise TypeError(f"{name} has a type that is nested over {DEEPEST_NESTING} deep")
    return Field(
        text_of(schema.format),
        text_of(schema.name),
        extension_name(schema.metadata),
        schema.flags & DICTIONARY_ORDERED != 0,
        [field_of(schema.children[k], name, depth + 1) for k in range(schema.n_children)],
        field_of(schema.dictionary, name, depth + 1) if schema.dictionary else None)


cdef void* struct_in(object capsule, const char* kind, str name) except NULL:
    if not PyCapsule_IsValid(capsule, kind):
        raise TypeError(f"{name} gave {capsule!r} in place of a capsule named {text_of(kind)}")
    return PyCapsule_GetPointer(capsule, kind)


cdef tuple take_array(object value, str name):
    schema_capsule, array_capsule = value.__arrow_c_array__()
    cdef ArrowSchema* schema = <ArrowSchema*>struct_in(schema_capsule, "arrow_schema", name)
    cdef ArrowArray* array = <ArrowArray*>struct_in(array_capsule, "arrow_array", name)
    cdef Owner schema_owner = Owner(), owner = Owner()
    schema_owner.schema, owner.array = schema[0], array[0]
    schema.release = NULL
    array.release = NULL
    if schema_owner.schema.release == NULL or owner.array.release == NULL:
        raise malformed(name, "it was already released")
    return field_of(&schema_owner.schema, name, 0), [array_data(owner, &owner.array, name)]


cdef int check_stream(ArrowArrayStream* stream, int code, str name) except -1:
    if code:
        cause = text_of(stream.get_last_error(stream)) or f"error {code}"
        raise (MemoryError if code == ENOMEM else ValueError)(
            f"{name} is an Arrow stream that failed: {cause}")
    return 0


cdef tuple take_stream(object value, str name):
    """The producer is called without the GIL, since its own threads may need it."""
    capsule = value.__arrow_c_stream__()
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>struct_in(
        capsule, "arrow_array_stream", name)
    cdef Owner chunk, owner = Owner()
    cdef int code
    owner.stream = stream[0]
    stream.release = NULL
    stream = &owner.stream
    if stream.release == NULL:
        raise malformed(name, "it was already released")
    with nogil:
        code = stream.get_schema(stream, &owner.schema)
    check_stream(stream, code, name)
    field, chunks = field_of(&owner.schema, name, 0), []
    while True:
        PyErr_CheckSignals()
        chunk = Owner()
        with nogil:
            code = stream.get_next(stream, &chunk.array)
        check_stream(stream, code, name)
        if chunk.array.release == NULL:
            return field, chunks
        chunks.append(array_data(chunk, &chunk.array, name))


def take_over(value, str name, /):
    """The type of an Arrow array or stream, and its chunks. A stream can be read only once."""
    if hasattr(value, "__arrow_c_array__"):
        return take_array(value, name)
    return take_stream(value, name)
