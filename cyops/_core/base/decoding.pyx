"""Index arguments: their checks and errors, and their decoding into slots of a target."""

cdef struct BadIndexSearch:
    Decoder decoder
    intp found


@cython.final
@cython.no_gc
cdef class Indices:
    """The index arrays of one call, with what says how to read them. They never change."""

    cdef Indices copy(self):
        cdef Indices new = Indices.__new__(Indices)
        new.name, new.arrays, new.ignores = self.name, self.arrays, self.ignores
        new.mode, new.tupled, new.batched = self.mode, self.tupled, self.batched
        new.gather, new.gather_size = self.gather, self.gather_size
        new.binnings, new.names, new.advice = self.binnings, self.names, self.advice
        return new

    cdef Indices with_gather(self, object gather, intp size):
        """Each entry names one of `size` rows too. With None, it names none."""
        cdef intp[MAX_DIMS] shape
        cdef int d
        cdef Indices new = self.copy()
        new.gather, new.gather_size = None, size
        if gather is not None:
            new.gather = as_index_array(gather, "gather", False)
            needed = tuple([shape[d] for d in range(self.read_shape(shape))])
            if shape_of(new.gather) != needed:
                check_gather(shape_of(new.gather), self.name, needed)
        return new

    cdef Indices as_batch(self):
        cdef Indices new = self.copy()
        new.batched = True
        return new

    cdef Indices clear_of(self, cnp.ndarray target):
        """With a copy of each array that writing to the target could change."""
        cdef bint overlapping = self.gather is not None and may_overlap(self.gather, target)
        for array in self.arrays:
            overlapping |= may_overlap(<cnp.ndarray>array, target)
        if not overlapping:
            return self
        cdef Indices new = self.copy()
        new.arrays = tuple([apart_from(array, target) for array in self.arrays])
        new.gather = apart_from(self.gather, target)
        return new

    cdef int read_shape(self, intp* shape) except -1:
        """Write the shape that the arrays broadcast to, and return its rank."""
        cdef cnp.ndarray array
        cdef int d, at, ndim = 0
        cdef double count = 1
        for item in self.arrays:
            ndim = max(ndim, (<cnp.ndarray>item).ndim)
        for d in range(ndim):
            shape[d] = 1
        for item in self.arrays:
            array = <cnp.ndarray>item
            for d in range(array.ndim):
                at = ndim - array.ndim + d
                if shape[at] == 1:
                    shape[at] = array.shape[d]
                elif array.shape[d] != 1 and array.shape[d] != shape[at]:
                    shapes = ", ".join([str(each.shape) for each in self.arrays])
                    raise refusal(
                        ValueError, f"{self.name} has shapes {shapes}, which must broadcast")
        for d in range(ndim):
            count *= shape[d]
        if count >= 2.0 ** 62:
            raise refusal(
                ValueError, f"{self.name} broadcasts to {count:.3g} entries, more than 2**62")
        return ndim

    cdef Bounds bounds(self, intp axis, intp size) except *:
        cdef Kind kind = array_kind(<cnp.ndarray>self.arrays[axis])
        cdef Bounds bounds = Bounds(size, self.mode, False, 0, kind == Kind.U64)
        ignore = None if self.ignores is None else self.ignores[axis]
        if ignore is not None:
            # A value that the dtype cannot hold matches nothing.
            limit = <object>1 << (8 * size_of(kind) - is_signed(kind))
            bounds.ignoring = (-limit if is_signed(kind) else 0) <= ignore < limit
            bounds.ignore = <int64_t><uint64_t>(ignore & 0xffffffffffffffff)
        return bounds

    cdef int verify(self, const intp* sizes) except -1:
        """Raise for the first bad index in C order, if there is one."""
        cdef Bounds bounds
        cdef bint doubtful = False
        cdef intp axis
        for axis in range(len(self.arrays)):
            if not doubtful and can_fail(self.mode, sizes[axis]):
                bounds = self.bounds(axis, sizes[axis])
                doubtful = reaches_outside(<cnp.ndarray>self.arrays[axis], &bounds)
        if not doubtful and self.gather is not None:
            bounds = gather_bounds(self)
            doubtful = reaches_outside(self.gather, &bounds)
        # A stray value is no error if another coordinate skips its entry.
        return raise_first_bad(self, sizes) if doubtful else 0

    cdef int explain_failure(self, const intp* sizes) except -1:
        """Raise for the bad index that a loop has met."""
        self.verify(sizes)
        raise IndexError(f"{self.name} held a bad index, and was rewritten during the call")


cdef Indices new_indices(
    str name, object value, bint tuples, bint labels, Mode mode, object ignore
):
    """With `tuples`, a tuple holds one array for each axis. With `labels`, bool is allowed."""
    cdef Indices indices = Indices.__new__(Indices)
    indices.name, indices.mode = name, mode
    indices.tupled = tuples and isinstance(value, tuple)
    if not indices.tupled:
        indices.arrays = (as_index_array(value, name, labels),)
        if isinstance(ignore, tuple):
            raise TypeError(f"ignore must be an integer, as {name} is one array, not {ignore}")
        if ignore is not None:
            indices.ignores = (as_integer(ignore, "ignore"),)
        return indices
    if not value:
        raise ValueError(f"{name} is an empty tuple, but must hold an array for at least one axis")
    indices.arrays = tuple([as_index_array(item, name, labels) for item in value])
    if ignore is not None:
        if not isinstance(ignore, tuple):
            raise TypeError(
                f"ignore must be a tuple such as (255, None), as {name} is one, not {ignore!r}")
        if len(ignore) != len(value):
            raise ValueError(f"ignore has {len(ignore)} items, but {name} has {len(value)}")
        indices.ignores = tuple([k if k is None else as_integer(k, "ignore") for k in ignore])
    return indices


cdef Bounds gather_bounds(Indices indices) noexcept:
    return Bounds(
        indices.gather_size, Mode.RAISE, False, 0, array_kind(indices.gather) == Kind.U64)


cdef bint reaches_outside(cnp.ndarray array, const Bounds* bounds) except -1:
    cdef Extent seen = extent_of(array, bounds)
    return seen.found and (
        seen.low < (-bounds.size if bounds.mode == Mode.FROM_END else 0)
        or seen.high >= <uint64_t>bounds.size and bounds.mode != Mode.DROP_ABOVE)


cdef int frame_around(Frame* frame, Indices indices, cnp.ndarray target, int axis) except -1:
    """The target's shape, with the entries in place of the indexed axes."""
    cdef int d, after = axis + <int>len(indices.arrays)
    if after > target.ndim:
        raise ValueError(
            f"{indices.name} has {len(indices.arrays)} arrays, but the target has only "
            f"{target.ndim - axis} axes from axis {axis}")
    for d in range(axis):
        frame.shape[d] = target.shape[d]
    frame.first = axis
    if indices.batched:
        frame.shape[axis] = (<cnp.ndarray>indices.arrays[0]).shape[axis]
        frame.last = axis + 1
    else:
        frame.last = axis + indices.read_shape(&frame.shape[axis])
    frame.ndim = frame.last + target.ndim - after
    for d in range(after, target.ndim):
        frame.shape[frame.last + d - after] = target.shape[d]
    return 0


cdef intp common_divisor(intp a, intp b) noexcept:
    while b:
        a, b = b, a % b
    return a


cdef void choose_factors(Decoder* decoder, const intp* sizes, const intp* strides) noexcept:
    """Express the strides as non-negative slots, which leaves the high bits for the marks."""
    cdef Coordinate* coordinate
    cdef intp axis
    decoder.origin, decoder.slots, decoder.unit = 0, sizes[0], strides[0]
    if decoder.axes == 1:
        return
    decoder.slots, decoder.unit = 1, 0
    for axis in range(decoder.axes):
        if sizes[axis] > 1:
            decoder.unit = common_divisor(decoder.unit, magnitude(strides[axis]))
    for axis in range(decoder.axes):
        coordinate = &decoder.coordinates[axis]
        coordinate.factor = strides[axis] // decoder.unit if sizes[axis] > 1 and decoder.unit else 0
        coordinate.bias = max(-coordinate.factor * (sizes[axis] - 1), 0)
        decoder.origin -= coordinate.bias * decoder.unit
        decoder.slots += magnitude(coordinate.factor) * (sizes[axis] - 1)


cdef object prepare_decoder(
    Decoder* decoder, Indices indices, const Frame* frame, const intp* sizes, const intp* strides
):
    """Returns what the caller must keep alive while it uses the decoder."""
    cdef cnp.ndarray storage = None
    cdef Coordinate* coordinate
    cdef intp axis
    cdef int d
    decoder.axes = len(indices.arrays)
    decoder.batched = indices.batched and frame.last - frame.first < frame.ndim
    decoder.coordinates = decoder.inline_coordinates
    if decoder.axes > INLINE_AXES:
        storage = new_scratch(decoder.axes * sizeof(Coordinate), False)
        decoder.coordinates = <Coordinate*>storage.data
    decoder.count = 1
    for d in range(frame.first, frame.last):
        decoder.count *= frame.shape[d]
    for axis in range(decoder.axes):
        coordinate = &decoder.coordinates[axis]
        coordinate.bounds = indices.bounds(axis, sizes[axis])
        coordinate.binning = indices.binnings + axis if indices.binnings else NULL
        attach(&coordinate.index, frame, frame.ndim if decoder.batched else frame.last,
               <cnp.ndarray>indices.arrays[axis])
        coalesce(&coordinate.index.planes)
    choose_factors(decoder, sizes, strides)
    decoder.gathering = indices.gather is not None
    if decoder.gathering:
        decoder.gather.bounds, decoder.gather.binning = gather_bounds(indices), NULL
        attach(&decoder.gather.index, frame, frame.last, indices.gather)
    return storage


cdef object prepare_flat(Decoder* decoder, Indices indices, const intp* sizes):
    """A decoder of all the entries, with no target. The slot of a lone index is that index."""
    cdef Frame frame
    cdef intp[MAX_DIMS] no_strides
    cdef intp axis
    frame.first = 0
    frame.ndim = frame.last = indices.read_shape(frame.shape)
    for axis in range(len(indices.arrays)):
        no_strides[axis] = 0
    return prepare_decoder(decoder, indices, &frame, sizes, no_strides)


cdef intp decode_axis(
    const Coordinate* axis, intp offset, intp start, intp count, intp* out
) noexcept nogil:
    if axis.binning:
        return loops.bin(axis.binning, read_block(
            &axis.index, offset, start, count, axis.binning.kind, out), count, out)
    # Screening a private copy means that no other thread can change an index once it is checked.
    copy_integers(&axis.index, offset, start, count, out)
    return loops.screen(out, count, &axis.bounds)


cdef bint decode_gather(
    const Decoder* decoder, intp start, intp count, intp* gathered
) noexcept nogil:
    """The rows that the entries gather, if they do. False if any is bad."""
    return not (decoder.gathering and decode_axis(&decoder.gather, 0, start, count, gathered))


cdef bint decode_pairs(const Coordinate* axes, intp start, intp count, intp* slots) noexcept nogil:
    """Two plain int64 vectors need only one pass. False for anything else."""
    cdef Pairs pairs
    cdef int k
    pairs.bias = axes[0].bias + axes[1].bias
    for k in range(2):
        if axes[k].index.kind != Kind.I64 or axes[k].bounds.ignoring or not (
                is_packed(&axes[k].index) and tuning.direct):
            return False
        pairs.indices[k] = <const int64_t*>axes[k].index.data + start
        pairs.sizes[k], pairs.factors[k] = axes[k].bounds.size, axes[k].factor
    return loops.join_pairs(slots, &pairs, count)


cdef Decoded decode(
    const Decoder* decoder, intp plane, intp start, intp count, intp* slots, intp* gathered
) noexcept nogil:
    """The slots of up to BLOCK entries, negative where skipped, and their `gather` rows.

    `gathered` serves as scratch even when nothing is gathered.
    """
    cdef const Coordinate* axis = decoder.coordinates
    cdef intp i, offset = offset_of(&axis.index.planes, plane) if decoder.batched else 0
    c_assert(0 <= count <= BLOCK and 0 <= start and start + count <= decoder.count)
    if (decoder.axes == 2 and not (decoder.gathering or axis.binning)
            and decode_pairs(axis, start, count, slots)):
        return ALL_KEPT
    cdef intp marks = decode_axis(axis, offset, start, count, slots)
    if decoder.axes > 1:
        loops.join(slots, NULL, count, axis.factor, axis.bias)
    for i in range(1, decoder.axes):
        offset = offset_of(&axis[i].index.planes, plane) if decoder.batched else 0
        marks |= decode_axis(&axis[i], offset, start, count, gathered)
        loops.join(slots, gathered, count, axis[i].factor, axis[i].bias)
    if not decode_gather(decoder, start, count, gathered):
        loops.join(slots, gathered, count, 0, 0)
        marks |= BAD
    if not marks:
        return ALL_KEPT
    return SOME_BAD if marks & BAD and loops.any_bad(slots, count) else SOME_SKIPPED


cdef void search_bad(void* context, intp task, Worker* worker) noexcept nogil:
    cdef BadIndexSearch* search = <BadIndexSearch*>context
    cdef intp* slots = <intp*>scratch_for(worker, 2 * BLOCK * sizeof(intp))
    cdef intp* spare = slots + <intp>BLOCK
    cdef intp i, n, start = 0
    while start < search.decoder.count and not stopped(worker, BLOCK):
        n = min(<intp>BLOCK, search.decoder.count - start)
        if decode(&search.decoder, 0, start, n, slots, spare) == SOME_BAD:
            for i in range(n):
                if slots[i] & (SKIPPED | BAD) == BAD:
                    search.found = start + i
                    return
        start += n


cdef intp find_first_bad(Indices indices, const intp* sizes) except -2:
    cdef BadIndexSearch search
    _storage = prepare_flat(&search.decoder, indices, sizes)
    search.found = -1
    run(search_bad, &search, 1, 1, search.decoder.count)
    return search.found


cdef int raise_first_bad(Indices indices, const intp* sizes) except -1:
    cdef intp axis, entry = find_first_bad(indices, sizes)
    if entry < 0:
        return 0
    cdef intp[MAX_DIMS] shape
    place = ()
    for axis in range(indices.read_shape(shape) - 1, -1, -1):
        place = (entry % shape[axis], *place)
        entry //= shape[axis]
    for axis in range(len(indices.arrays)):
        name = f"{indices.name}[{axis}]" if indices.tupled else indices.name
        name = name if indices.names is None else indices.names[axis]
        check_one(name, indices.arrays[axis], place, sizes[axis], indices.mode, indices.advice)
    if indices.gather is not None:
        check_one("gather", indices.gather, place, indices.gather_size, Mode.RAISE, None)
    return 0


cdef int check_one(str name, array, tuple place, intp size, Mode mode, str advice) except -1:
    """Raise if the array's index for the entry at `place` is bad, giving its own position."""
    own = tuple([min(at, length - 1)
                 for at, length in zip(place[len(place) - array.ndim:], array.shape)])
    index = int(array[own])
    low = -size if mode == Mode.FROM_END else 0
    if mode == Mode.DROP_ABOVE:
        if index < 0:
            raise about_item(
                ValueError, name, own, f"= {index}, but must be non-negative or equal to ignore")
    elif can_fail(mode, size) and not low <= index < size:
        error = about_item(IndexError, name, own, f"= {index} is not in [{low}, {size})")
        if advice is not None and -size <= index < 0:
            error.add_note(advice)
        raise error
    return 0


def check_labels(cnp.ndarray labels not None, str name, intp size, /):
    """Raise the usual IndexError if a label is not in [0, size)."""
    new_indices(name, labels, False, True, Mode.RAISE, None).verify(&size)


def read_ignore(str name, indices, ignore, /):
    """An integer or None for each array of indices. The arrays themselves are not read."""
    stand_in = (0,) * len(indices) if isinstance(indices, tuple) else 0
    return new_indices(name, stand_in, True, True, Mode.RAISE, ignore).ignores or ()
