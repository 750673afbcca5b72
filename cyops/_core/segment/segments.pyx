"""The values of one call and the segments that they fall into: their checks and their shapes."""
cimport cython
cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF
from libc.string cimport memmove, memset

from cyops._core.base.arguments cimport (
    allocate,
    as_array,
    as_axis,
    as_index_array,
    as_mode,
    as_size,
    number_kind,
    require_room,
    shape_of,
)
from cyops._core.base.conversions cimport as_scale, check_weight_values, product_dtype
from cyops._core.base.decoding cimport new_indices
from cyops._core.base.dtypes cimport is_time, kind_of
from cyops._core.base.spans cimport read_offsets
from cyops._core.base.walking cimport extent_of
from cyops._core.scatter.counting cimport count_into
from cyops._core.scatter.planning cimport attach_all, take_row
from cyops._core.scatter.stages cimport Plan
from cyops._core.segment.offsets cimport checked_offsets, end_to_end, lengths_of, offsets_if_sorted
from cyops._loops.base cimport table
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport MAX_DIMS, Bounds, Extent, Mode

import numpy as np

from cyops._core.base import errors
from cyops._core.base.decoding import check_labels
from cyops._core.base.shapes import check_cover, check_gathered_vector, check_weights

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(
        PyTypeObject* subtype, cnp.dtype dtype, int ndim, const intp* shape, const intp* strides,
        void* data, int flags, void* owner)

cdef enum:
    FEWEST_TURNED = 64  # planes
    LARGEST_TURNED = 24  # cells; a plane costs about as much to start as these do to transpose
    SHORTEST_TURNED = 8  # rows in the mean run; each plane takes as long to start as 16 runs
    FEWEST_TURNED_CELLS = 512  # which repay two transpositions
    WIDEST_STACKED = 4  # cells of a row that is turned back a column at a time
    MOST_UNSTACKED = 4096  # cells, which do not repay that
    LARGEST_JOINED = 2048  # cells; a larger plane repays its start
    FEWEST_JOINED = 16  # planes
    MOST_JOINED = 48  # segments in each, whose offsets are then written out

cdef cnp.dtype INT64 = np.dtype(np.int64), BYTES = np.dtype(np.uint8)
cdef char zero = 0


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


cdef Reshaping reshaping_for(
    Sizes sizes, bint by_offsets, bint joinable, intp widest_turned
) noexcept:
    """Long runs of rows up to `widest_turned` cells are taken a column at a time."""
    cdef double plane = <double>max(sizes.entries, sizes.length) * sizes.width
    cdef bint joins_well = joinable and sizes.entries > 2 * sizes.length
    if sizes.before >= FEWEST_TURNED and plane <= LARGEST_TURNED * (1 if joins_well else 3):
        return PLANES_TURNED
    if not by_offsets:
        return AS_GIVEN
    if 1 < sizes.width <= widest_turned and sizes.before * plane >= FEWEST_TURNED_CELLS and (
            sizes.entries >= SHORTEST_TURNED * (sizes.length + 16)):
        return ROW_TURNED
    if joinable and sizes.before >= FEWEST_JOINED and 0 < plane <= LARGEST_JOINED and (
            sizes.length <= MOST_JOINED):
        return PLANES_JOINED
    return AS_GIVEN


@cython.final
@cython.no_gc
cdef class Segments:
    cdef int read_values(self, str name, object values, bint times) except -1:
        self.name, self.values = name, as_array(values, name)
        self.dtype = self.values.dtype
        if times and is_time(self.dtype):
            self.kind, self.values = table.TIME, self.values.view(INT64)
        else:
            self.kind = number_kind(self.dtype, name)
        return 0

    cdef int read_ids(self, object ids, object sizes, object mode, object ignore) except -1:
        cdef bint several = isinstance(sizes, tuple)
        if several and not isinstance(ids, tuple):
            raise TypeError(
                "num_segments is a tuple, so segment_ids must be a tuple of as many arrays, not "
                f"{type(ids).__name__}")
        if several and len(ids) != len(sizes):
            raise ValueError(f"num_segments has {len(sizes)} items, but segment_ids has {len(ids)}")
        if several and len(ids) >= MAX_DIMS:
            raise ValueError(f"segment_ids has {len(ids)} arrays, but a result at most 64 axes")
        self.ids = new_indices("segment_ids", ids, several, True, <Mode>as_mode(mode), ignore)
        return 0

    cdef int take_offsets(self, object offsets, object gather, object axis) except -1:
        self.offsets, self.offsets_given = read_offsets(offsets), True
        if gather is not None:
            check_gathered_vector(gather.shape)
        cdef intp still = 0, entries = (
            self.values.shape[as_axis(axis, self.values.ndim)] if gather is None else len(gather))
        self.ids = new_indices(
            "offsets", phantom(1, &entries, &still), False, True, table.DROP, None)
        return 0

    cdef int read_shape(self, object sizes, object gather, object axis) except -1:
        cdef intp[MAX_DIMS] ids_shape
        cdef int d, rank = self.ids.read_shape(ids_shape), keys = <int>len(self.ids.arrays)
        cdef int covered = rank if gather is None else 1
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
            require_room(8 * cells * max(self.before, 1) * max(self.width, 1), self.cause,
                         self.cause_value)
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
            require_room(8.0 * seen.high, self.cause, seen.high)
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

    cdef Sizes sizes(self) noexcept:
        return Sizes(self.before, self.entries, self.length, self.width)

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

    cdef int simplify(self, bint reducing, bint placed, intp widest_turned=0) except -1:
        """Sorted ids become offsets, and planes or rows that are too short become something else.

        `reducing` says that skipped entries get no result, and `placed` that positions matter.
        """
        if not self.offsets_given and len(self.ids.arrays) == 1:
            self.offsets = offsets_if_sorted(
                self.ids, self.length, <double>self.before * self.width)
        cdef int after = self.ndim - self.axis - <int>len(self.ids.arrays)
        cdef bint scaled = self.factors is not None and not self.weighted
        if scaled and not self.scale_fits():  # its error must give the caller's shapes
            return 0
        cdef Reshaping reshaping = reshaping_for(
            self.sizes(), self.offsets is not None,
            not (placed or self.factors is not None or self.ids.gather is not None),
            0 if scaled else widest_turned)
        if reshaping == PLANES_JOINED:
            self.join_planes(after, reducing)
        elif reshaping != AS_GIVEN:
            self.turn(self.axis if reshaping == PLANES_TURNED else -after)
        return 0

    cdef int turn(self, int axes) except -1:
        """Move the planes' axes to the end, or if negative that many of the row's to the front."""
        cdef intp[2 * MAX_DIMS] shape = self.shape
        cdef int d
        self.values = rotated(self.values, 0, axes)
        if self.factors is not None and self.factors.ndim:
            self.factors = rotated(self.factors, 0, axes)
        for d in range(self.ndim):
            self.shape[d] = shape[(d + axes + self.ndim) % self.ndim]
        self.turned, self.axis = axes, self.axis - axes
        if axes > 0:
            self.before, self.width = 1, self.before * self.width
        else:
            self.before, self.width = self.before * self.width, 1
        return 0

    cdef int join_planes(self, int after, bint reducing) except -1:
        """Lay them end to end. Only a reduction along one axis can cut off skipped entries."""
        cdef cnp.ndarray offsets = checked_offsets(self.offsets, self.entries)
        cdef intp[MAX_DIMS] still
        cdef intp k, length = self.length, start = offsets.item(0), stop = offsets.item(length)
        if stop - start < self.entries:
            if not (reducing and self.values.ndim == self.axis + 1 + after):
                return 0
            self.values = self.values[(slice(None),) * self.axis + (slice(start, stop),)]
        self.offsets, self.entries = end_to_end(offsets, self.before), stop - start
        memset(still, 0, sizeof(still))
        self.offsets_given, self.ids = True, new_indices(
            "offsets", phantom(self.values.ndim - after, <intp*>self.values.shape, still), False,
            True, table.DROP, None)
        self.joined = tuple([self.shape[k] for k in range(self.axis + 1)])
        memmove(self.shape + 1, self.shape + self.axis + 1, after * sizeof(intp))
        self.entries, self.length = self.before * self.entries, self.before * length
        self.shape[0], self.ndim, self.axis, self.before = self.length, 1 + after, 0, 1
        return 0

    cdef cnp.ndarray turn_back(self, cnp.ndarray array, int first=0):
        """Undo any turn, on the axes from `first` on."""
        if not self.turned:
            return array
        if self.turned == -1 and first == 0 and cnp.PyArray_SIZE(array) > MOST_UNSTACKED and (
                len(array) <= WIDEST_STACKED):
            return np.stack(array, -1)  # a copy would take its short rows one at a time
        return np.ascontiguousarray(rotated(
            array, first, array.ndim - self.turned if self.turned > 0 else first - self.turned))

    cdef cnp.ndarray as_result(self, cnp.ndarray result, int first=0):
        """Undo `simplify`."""
        if self.joined is None:
            return self.turn_back(result, first)
        shape = shape_of(result)
        return result.reshape(shape[:first] + self.joined + shape[first + 1:])

    cdef bint may_skip(self) except -1:
        if self.offsets is None:
            return self.ids.mode == table.DROP or self.ids.ignores is not None
        return self.offsets.item(0) != 0 or self.offsets.item(self.length) != self.entries

    cdef bint are_slots(self) noexcept:
        """Whether each id is its own slot, or else an error."""
        return (len(self.ids.arrays) == 1 and self.ids.mode == table.RAISE
                and self.ids.ignores is None and self.ids.gather is None)

    cdef cnp.ndarray new_result(self, cnp.dtype dtype, bint zeroed):
        return allocate(self.ndim, self.shape, dtype, zeroed, self.cause, self.cause_value)

    cdef cnp.ndarray new_entries(self, cnp.dtype dtype):
        return allocate(self.values.ndim, <intp*>self.values.shape, dtype, False,
                        "it has the shape {}", shape_of(self.values))

    cdef object lay_out(self, Plan* plan, cnp.ndarray sink, bint rows):
        """The plan's target has the result's shape, and counts in cells where others have bytes.

        Without `rows`, each column is a plane. Returns what the caller must keep alive.
        """
        storage = attach_all(plan, phantom(self.ndim, self.shape, NULL), self.axis, self.ids,
                             self.values, self.name, self.factors, sink)
        take_row(plan, self.axis if rows else 2 * MAX_DIMS)
        plan.direct, plan.unstaged = NULL, False
        return storage

    cdef cnp.ndarray counts(self):
        """The number of entries in each segment. It broadcasts to the result."""
        cdef int d, keys = <int>len(self.ids.arrays)
        if self.known_counts is None:
            if self.offsets is None:
                counts = allocate(
                    keys, &self.shape[self.axis], INT64, True, self.cause, self.cause_value)
                count_into(counts, 0, self.ids.with_gather(None, 0))
            else:
                counts = lengths_of(self.offsets, self.entries)
            self.known_counts = counts.reshape(
                [self.shape[d] if 0 <= d - self.axis < keys else 1 for d in range(self.ndim)])
        return self.known_counts

    cdef int verify(self) except -1:
        """Raise for the first bad id, offset or gathered row."""
        if not self.offsets_given:
            return self.ids.verify(&self.shape[self.axis])
        offsets = checked_offsets(self.offsets, self.entries)
        if self.ids.gather is not None:
            try:
                check_labels(self.ids.gather[offsets[0]:offsets[self.length]], "gather",
                             self.ids.gather_size)
            except IndexError as error:
                if errors.position_of(error):
                    errors.move(error, offsets[:1] + errors.position_of(error))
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
    if (ids is None) == (offsets is None):
        raise TypeError("give exactly one of segment_ids and offsets")
    if offsets is not None and (
            as_mode(mode) != table.RAISE or sizes is not None or ignore is not None):
        name = "num_segments" if sizes is not None else "mode" if ignore is None else "ignore"
        raise TypeError(f"{name} goes only with segment_ids, and not with offsets")
    return 0
