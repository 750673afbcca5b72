"""The values of one call and the segments that they fall into: their checks and their shapes."""

cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(
        PyTypeObject* subtype, cnp.dtype dtype, int ndim, const intp* shape, const intp* strides,
        void* data, int flags, void* owner)

cdef enum:
    WIDEST_STACKED = 4  # cells of a row that is transposed back a column at a time
    MOST_UNSTACKED = 4096  # cells, which do not repay that
    COUNTED_AT_ONCE = 1 << 16  # segments by offsets

cdef char zero = 0


cdef struct Numbering:
    Decoder decoder
    intp* slots


cdef void number_entries(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Numbering* job = <Numbering*>context
    cdef intp start = 0, entries = job.decoder.count
    while start < entries and not stopped(worker, BLOCK):
        decode(&job.decoder, 0, start, min(entries - start, <intp>BLOCK), job.slots + start,
               <intp*>scratch_for(worker, BLOCK * sizeof(intp)))
        start += BLOCK


cdef cnp.ndarray phantom(int ndim, const intp* shape, const intp* strides):
    """An array of bytes that has a layout, and no memory."""
    Py_INCREF(BYTES)  # NumPy steals this reference
    return <cnp.ndarray>PyArray_NewFromDescr(
        &PyArray_Type, BYTES, ndim, shape, strides, &zero, cnp.NPY_ARRAY_ALIGNED, NULL)


cdef cnp.ndarray rotated(cnp.ndarray array, int first, int end):
    """The axes [first, end) move behind the others."""
    cdef cnp.npy_intp[MAX_DIMS] order
    cdef cnp.PyArray_Dims axes
    cdef int d
    end += array.ndim if end < 0 else 0
    for d in range(array.ndim):
        order[d] = d if d < first else first + (d + end - 2 * first) % (array.ndim - first)
    axes.ptr, axes.len = order, array.ndim
    return cnp.PyArray_Transpose(array, &axes)


@cython.final
@cython.no_gc
@cython.internal
cdef class Segments:
    cdef str name
    cdef cnp.ndarray values  # times are seen as int64
    cdef cnp.dtype dtype  # of the values, once scaled
    cdef Kind kind
    cdef cnp.ndarray factors  # the scale, or the weights
    cdef bint weighted
    cdef Indices ids  # beside given offsets, a stand-in that carries `gather`
    cdef cnp.ndarray offsets  # given, or found in sorted ids
    cdef bint offsets_given
    cdef cnp.ndarray order  # if the call has sorted the entries, where each of them stood
    cdef str cause
    cdef object cause_value
    cdef int axis, ndim
    cdef intp shape[2 * MAX_DIMS]  # of a reduction's result
    cdef intp before, length, width  # its cells before, along and after the segments' axes
    cdef intp entries
    cdef int transposed  # how many axes were moved to the end, or if negative to the front
    cdef cnp.ndarray known_counts

    cdef int read_values(self, str name, object values, bint times) except -1:
        self.name, self.values = name, as_array(values, name)
        self.dtype = self.values.dtype
        if times and is_time(self.dtype):
            self.kind, self.values = Kind.TIME, self.values.view(INT64)
        else:
            self.kind = number_kind(self.dtype, name)
        return 0

    cdef int read_ids(self, object ids, object sizes, object mode, object ignore) except -1:
        cdef bint several = isinstance(sizes, tuple)
        if several and not isinstance(ids, tuple):
            raise TypeError(
                "num_segments is a tuple, so segment_ids must be a tuple of as many arrays")
        if several and len(ids) != len(sizes):
            raise ValueError(f"num_segments has {len(sizes)} items, but segment_ids has {len(ids)}")
        if several and len(ids) >= MAX_DIMS:
            raise ValueError(f"segment_ids has {len(ids)} arrays, but a result at most 64 axes")
        self.ids = new_indices("segment_ids", ids, several, True, <Mode>as_mode(mode), ignore)
        self.ids.advice = "If this id marks a missing key or bin, pass it as ignore."
        return 0

    cdef int take_offsets(self, object offsets, object gather, object axis) except -1:
        self.offsets, self.offsets_given = read_offsets(offsets), True
        if gather is not None:
            check_gathered_vector(gather.shape)
        cdef intp still = 0, entries = (
            self.values.shape[as_axis(axis, self.values.ndim)] if gather is None else len(gather))
        self.ids = new_indices(
            "offsets", phantom(1, &entries, &still), False, True, Mode.DROP, None)
        return 0

    cdef int read_shape(self, object sizes, object gather, object axis) except -1:
        cdef intp[MAX_DIMS] ids_shape
        cdef int d, rank = self.ids.read_shape(ids_shape), keys = <int>len(self.ids.arrays)
        cdef int covered = rank if gather is None else 1
        if covered and not self.values.ndim:
            raise np.exceptions.AxisError(
                "values is a scalar, but must have an item for each entry; to count the ids, use "
                "cyops.bincount")
        self.axis = as_axis(axis, self.values.ndim + (covered == 0))
        if gather is not None:
            self.ids = self.ids.with_gather(gather, self.values.shape[self.axis])
        self.entries = self.before = self.length = self.width = 1
        for d in range(rank):
            self.entries *= ids_shape[d]
            if gather is None and (self.axis + d >= self.values.ndim
                                   or self.values.shape[self.axis + d] != ids_shape[d]):
                check_cover(self.name, shape_of(self.values),
                            tuple([ids_shape[d] for d in range(rank)]), self.axis)
        self.ndim = self.values.ndim - covered + keys
        cdef double cells = 1
        for d in range(self.ndim):
            if d < self.axis:
                self.shape[d] = self.values.shape[d]
                self.before *= self.shape[d]
            elif d >= self.axis + keys:
                self.shape[d] = self.values.shape[d + covered - keys]
                self.width *= self.shape[d]
            else:
                self.shape[d] = self.read_length(
                    d - self.axis, sizes[d - self.axis] if self.ids.tupled else sizes)
                cells *= self.shape[d]
        if self.ids.tupled:
            self.cause, self.cause_value = "num_segments is {}", tuple(
                [self.shape[self.axis + d] for d in range(keys)])
        if cells * max(self.before, 1) * max(self.width, 1) >= 2.0 ** 60:
            require_memory(
                8 * cells * max(self.before, 1) * max(self.width, 1), self.cause, self.cause_value)
        for d in range(keys):
            self.length *= self.shape[self.axis + d]
        return 0

    cdef intp read_length(self, intp key, object size) except -1:
        if self.offsets_given:
            self.cause, self.cause_value = "offsets has {} items", len(self.offsets)
            return self.offsets.shape[0] - 1
        if size is not None:
            self.cause, self.cause_value = "num_segments is {}", size
            return as_size(size, "num_segments")
        cdef Bounds bounds = self.ids.bounds(key, 0)
        cdef Extent seen = extent_of(self.ids.arrays[key], &bounds)
        self.cause, self.cause_value = "segment_ids holds {}; pass num_segments", seen.high
        if seen.high >> 62:
            require_memory(8.0 * seen.high, self.cause, seen.high)
        if seen.low < 0 and seen.high == 0:  # the extent starts from 0, which may not occur
            seen.found = not (bounds.ignoring and bounds.ignore == 0) and (
                self.ids.arrays[key] == 0).any()
        return seen.high + 1 if seen.found else 0

    cdef int take_factors(self, object scale, object weights) except -1:
        if scale is None:
            return 0 if weights is None else self.weigh_by(weights)
        number_kind(self.dtype, "with scale, values")
        self.factors = as_scale(scale, self.dtype)
        self.dtype = product_dtype(self.dtype, self.factors.dtype)
        self.kind = kind_of(self.dtype)
        return 0

    cdef int weigh_by(self, object weights) except -1:
        cdef cnp.ndarray given = as_array(weights, "weights")
        cdef intp[MAX_DIMS] ids_shape
        cdef int d, rank = self.ids.read_shape(ids_shape), keys = <int>len(self.ids.arrays)
        self.factors, self.weighted = given, True
        if not (self.ndim == keys == rank == given.ndim == 1 and given.shape[0] == self.entries):
            self.factors = given[check_weights(
                shape_of(given), [self.shape[d] for d in range(self.axis)],
                [ids_shape[d] for d in range(rank)],
                [self.shape[d] for d in range(self.axis + keys, self.ndim)])]
        check_weight_values(given)
        return 0

    cdef bint scale_fits(self) noexcept:
        """Whether it is a scalar, or broadcasts to the values, or to a vector of their rows."""
        cdef int d
        if self.ids.gather is not None and self.ids.gather.ndim != 1 or (
                self.factors.ndim not in (0, self.values.ndim)):
            return False
        for d in range(self.factors.ndim):
            if self.factors.shape[d] not in (1, self.values.shape[d] if (
                    d != self.axis or self.ids.gather is None) else self.ids.gather.shape[0]):
                return False
        return True

    cdef int find_offsets(self) except -1:
        """Ids that happen to be sorted become offsets."""
        if not self.offsets_given and len(self.ids.arrays) == 1:
            self.offsets = offsets_if_sorted(
                self.ids, self.length, <double>self.before * self.width)
        return 0

    cdef cnp.ndarray numbers(self):
        """Each entry's segment as one int64, or -1 where it is skipped."""
        cdef intp[MAX_DIMS] shape
        cdef cnp.ndarray slots = allocate(
            self.ids.read_shape(shape), shape, INT64, False, "there are {} ids", self.entries)
        cdef Numbering job
        cdef intp[MAX_DIMS] strides
        cdef int d, keys = <int>len(self.ids.arrays)
        cdef Frame frame
        self.verify()
        frame.first = 0
        frame.ndim = frame.last = self.ids.read_shape(frame.shape)
        for d in range(keys - 1, -1, -1):
            strides[d] = 1 if d == keys - 1 else strides[d + 1] * self.shape[self.axis + d + 1]
        _storage = prepare_decoder(&job.decoder, self.ids, &frame, &self.shape[self.axis], strides)
        job.slots = <intp*>slots.data
        run(number_entries, &job, 1, 1, self.entries)
        return np.maximum(slots, -1, out=slots)

    cdef int drop_empty(self) except -1:
        """Where results are for entries, number only the segments that occur, if many do not."""
        cdef int keys = <int>len(self.ids.arrays)
        if self.offsets is not None or self.length <= 4 * self.entries or (
                <double>self.before * self.length * self.width < COUNTED_AT_ONCE):
            return 0
        numbers = self.numbers()
        held = np.unique(numbers[numbers >= 0])
        ids = np.where(numbers < 0, -1, held.searchsorted(numbers))
        self.ids = new_indices("segment_ids", ids, False, True, Mode.DROP, None)
        memmove(&self.shape[self.axis + 1], &self.shape[self.axis + keys],
                (self.ndim - self.axis - keys) * sizeof(intp))
        self.ndim, self.shape[self.axis], self.length = self.ndim - keys + 1, len(held), len(held)
        return 0

    cdef int transpose(self, int axes) except -1:
        """Move the planes' axes to the end, or if negative that many of the row's to the front."""
        if axes == 0:
            return 0
        cdef intp[2 * MAX_DIMS] shape = self.shape
        cdef int d
        self.values = rotated(self.values, 0, axes)
        if self.factors is not None and self.factors.ndim:
            self.factors = rotated(self.factors, 0, axes)
        for d in range(self.ndim):
            self.shape[d] = shape[(d + axes + self.ndim) % self.ndim]
        self.transposed, self.axis = axes, self.axis - axes
        if axes > 0:
            self.before, self.width = 1, self.before * self.width
        else:
            self.before, self.width = self.before * self.width, 1
        return 0

    cdef cnp.ndarray transpose_back(self, cnp.ndarray array, int first=0):
        """Undo `transpose`, on the axes from `first` on."""
        if not self.transposed:
            return array
        if self.transposed == -1 and first == 0 and cnp.PyArray_SIZE(array) > MOST_UNSTACKED and (
                len(array) <= WIDEST_STACKED):
            return np.stack(array, -1)  # a copy would take its short rows one at a time
        return np.ascontiguousarray(rotated(
            array, first,
            array.ndim - self.transposed if self.transposed > 0 else first - self.transposed))

    cdef bint may_skip(self) except -1:
        if self.offsets is None:
            return self.ids.mode == Mode.DROP or self.ids.ignores is not None
        return self.offsets.item(0) != 0 or self.offsets.item(self.length) != self.entries

    cdef bint are_slots(self) noexcept:
        """Whether each id is its own slot, or else an error."""
        return (len(self.ids.arrays) == 1 and self.ids.mode == Mode.RAISE
                and self.ids.ignores is None and self.ids.gather is None)

    cdef cnp.ndarray new_result(self, cnp.dtype dtype, bint zeroed):
        return allocate(self.ndim, self.shape, dtype, zeroed, self.cause, self.cause_value)

    cdef cnp.ndarray new_entries(self, cnp.dtype dtype):
        return allocate(self.values.ndim, <intp*>self.values.shape, dtype, False,
                        "it has the shape {}", shape_of(self.values))

    cdef object lay_out(self, Walk* walk, cnp.ndarray sink, bint rows):
        """The walk's target has the result's shape, and counts in cells where others have bytes.

        Without `rows`, each column is a plane. Returns what the caller must keep alive.
        """
        storage = attach_all(walk, phantom(self.ndim, self.shape, NULL), self.axis, self.ids,
                             self.values, self.name, self.factors, sink)
        take_row(walk, self.axis if rows else 2 * MAX_DIMS)
        return storage

    cdef cnp.ndarray counts(self):
        """The number of entries in each segment, by ids."""
        if self.known_counts is None:
            self.known_counts = allocate(<int>len(self.ids.arrays), &self.shape[self.axis], INT64,
                                         True, self.cause, self.cause_value)
            count_into(self.known_counts, 0, self.ids.with_gather(None, 0))
        return self.known_counts

    cdef int write_counts(self, cnp.ndarray result, int first, cnp.ndarray fill) except -1:
        """Write each segment's number of entries, or else `fill` where that is 0.

        The result is laid out as the caller's, from its axis `first` on.
        """
        cdef int axis = first + self.axis + self.transposed
        cdef int after = result.ndim - axis - <int>len(self.ids.arrays)
        cdef intp start, step = max(self.length, 1) if self.offsets is None else COUNTED_AT_ONCE
        if fill is not None and fill.ndim:
            fill = np.broadcast_to(fill, shape_of(result))
        for start in range(0, self.length, step):
            band = (slice(None),) * axis + (slice(start, start + step),)
            if self.offsets is None:
                counts = self.counts()
            else:
                counts = self.lengths(start, start + step)
            counts = counts.reshape(shape_of(counts) + (1,) * after)
            if fill is None:
                result[band] = counts
            else:
                np.copyto(result[band], fill[band] if fill.ndim else fill, where=counts == 0)
        return 0

    cdef cnp.ndarray edge_rows(self, bint last):
        """The first or the last row of each segment, by offsets."""
        offsets = checked_offsets(self.offsets, self.entries)
        starts, ends = offsets[:self.length], offsets[1:]
        before = (slice(None),) * self.axis
        rows = self.values[(*before, (ends - 1 if last else starts).clip(0, self.entries - 1))]
        empty = starts == ends
        if empty.any():
            rows[(*before, empty)] = (
                NAT if self.kind == Kind.TIME else np.nan if is_inexact(self.kind) else 0)
        return np.ascontiguousarray(rows)

    cdef cnp.ndarray lengths(self, intp start, intp end):
        """Of those segments, by offsets."""
        cdef cnp.ndarray lengths = lengths_of(self.offsets[start:end + 1], self.entries)
        if lengths is None:
            self.explain_failure()
        return lengths

    cdef int verify(self) except -1:
        """Raise for the first bad id, offset or gathered row."""
        if not self.offsets_given:
            return self.ids.verify(&self.shape[self.axis])
        cdef intp start
        for start in range(0, max(self.length, 1), COUNTED_AT_ONCE):
            if not self.length or lengths_of(
                    self.offsets[start:start + COUNTED_AT_ONCE + 1], self.entries) is None:
                checked_offsets(self.offsets, self.entries)
        offsets = self.offsets
        if self.ids.gather is not None:
            try:
                check_labels(self.ids.gather[offsets[0]:offsets[self.length]], "gather",
                             self.ids.gather_size)
            except IndexError as error:
                if errors.position_of(error):
                    errors.move(error, [int(offsets[0]) + errors.position_of(error)[0]])
                raise
        return 0

    cdef int explain_failure(self) except -1:
        if not self.offsets_given:
            return self.ids.explain_failure(&self.shape[self.axis])
        self.verify()
        raise ValueError("offsets or gather held a bad value, and was rewritten during the call")


cdef Segments read_segments(
    str name, object values, bint times, object ids, object sizes, object offsets, object axis,
    object mode, object ignore, object gather
):
    cdef Segments segments = Segments.__new__(Segments)
    check_form(ids, sizes, offsets, mode, ignore)
    segments.read_values(name, values, times)
    if gather is not None:
        gather = as_index_array(gather, "gather", False)
    if offsets is None:
        segments.read_ids(ids, sizes, mode, ignore)
    else:
        segments.take_offsets(offsets, gather, axis)
    segments.read_shape(sizes, gather, axis)
    return segments


cpdef int check_form(ids, sizes, offsets, mode, ignore) except -1:
    if isinstance(sizes[0] if isinstance(sizes, (tuple, list)) and sizes else sizes, str):
        raise TypeError(
            f"num_segments must be an integer, not {sizes!r}; for an op, pass op={sizes!r}")
    if (ids is None) == (offsets is None):
        raise TypeError("give exactly one of segment_ids and offsets")
    if offsets is not None and (
            as_mode(mode) != Mode.RAISE or sizes is not None or ignore is not None):
        name = "num_segments" if sizes is not None else "mode" if ignore is None else "ignore"
        raise TypeError(f"{name} goes only with segment_ids, and not with offsets")
    return 0
