"""Chooses how a one-hot array is written."""

cdef enum:
    TILE_BYTES = 128 << 10  # filled and then poked while still in the cache
    L1_TILE_BYTES = 16 << 10  # better still, if it holds enough entries to repay their decoding
    FEWEST_TILED = 32  # slabs, each of which has all the classes of some entries
    MOST_CACHED_BYTES = 16 << 20
    SPARSE_BYTES = 2048  # for each label, beside which a poke's miss costs little
    # From this size allocators map fresh pages, so zeros cost nothing until they are touched.
    # The system then takes half the time to clear them, however they are aligned or fetched.
    FRESH_PAGE_BYTES = 32 << 20
    MOST_MARKED_BYTES = 128  # for each label; beyond this, a poke costs less than comparing
    CHANNEL_BYTES = 768  # that are marked in the time it takes to start on a channel

cdef enum OneHotMethod:
    POKED_TILES  # a stretch is filled, and then poked while it is in the cache
    CHANNELS  # the labels are compared with each class
    FILL_THEN_POKE
    POKE  # into zeroed pages, or into an `out` that NumPy has filled

cdef enum Destination:
    NEW
    CONTIGUOUS_OUT
    FILLED_OUT

cdef struct OneHotPlan:
    OneHotMethod method
    double labels
    intp inner  # entries in one channel
    intp tile  # entries
    bint rows  # each label's cells follow one another
    bint streams  # the result bypasses the cache
    int threads
    double cost

cdef dict METHOD_NAMES = {
    POKED_TILES: "tiles", CHANNELS: "channels", FILL_THEN_POKE: "fill, then poke", POKE: "poke"}
cdef Path[4] METHOD_PATHS = [BY_TILES, BY_MARKING, BY_FILLING, BY_POKING]


cdef inline bint is_short(cnp.ndarray labels, intp depth, cnp.dtype dtype) noexcept:
    """Whether the labels are one block, and the result one tile. Its new axis must be last."""
    cdef intp count = cnp.PyArray_SIZE(labels)
    return count <= BLOCK and 0 < <double>count * depth * dtype.itemsize <= TILE_BYTES and (
        tuning.direct and tuning.strategy == FREE)


cdef OneHotPlan plan_one_hot(
    int ndim, const intp* shape, int axis, cnp.ndarray off, Destination destination
) except *:
    cdef OneHotPlan plan
    cdef intp depth = shape[axis], item = cnp.PyArray_ITEMSIZE(off)
    cdef double labels = 1, inner = 1
    cdef int d
    for d in range(ndim):
        labels *= 1 if d == axis else shape[d]
        inner *= shape[d] if d > axis or d < axis and depth == 1 else 1
    cdef double size = labels * depth * item, slab = max(inner * depth * item, 1)
    cdef bint markable = item in (1, 2, 4, 8, 16) and depth < 255
    cdef bint zeroable = destination == NEW and not any(off.tobytes())
    cdef bint used = destination != NEW or would_reuse(size, labels)  # its pages are not fresh
    cdef Path forced = tuning.strategy
    plan.inner = <intp>min(inner, 2.0 ** 62)
    plan.rows = (inner == 1 or depth == 1) and not depth >> 31
    plan.streams = streams_well(size) and (used or forced == BY_STREAMING)
    cdef double tile_bytes = STREAMED_TILE if plan.streams else TILE_BYTES
    plan.tile = <intp>max(L1_TILE_BYTES / slab, min(tile_bytes / slab, <double>FEWEST_TILED), 1)
    plan.tile *= plan.inner
    if destination == FILLED_OUT or forced == BY_POKING and zeroable:
        plan.method = POKE
    elif forced == BY_TILES or forced == BY_FILLING:
        plan.method = POKED_TILES if forced == BY_TILES else FILL_THEN_POKE
    elif markable and (
            forced == BY_MARKING or depth * (item + CHANNEL_BYTES / inner) <= MOST_MARKED_BYTES):
        plan.method = CHANNELS
    elif size >= FRESH_PAGE_BYTES and zeroable and not used:
        plan.method = POKE
    elif slab <= tile_bytes and (size <= MOST_CACHED_BYTES or depth * item < SPARSE_BYTES):
        plan.method = POKED_TILES
    else:
        plan.method = FILL_THEN_POKE
    plan.labels = labels
    plan.cost = 0.02 * size + labels  # a fill at 50 GB/s, and a poke for each label
    plan.threads = threads_for(plan.cost)
    if plan.method == POKE:  # threads that meet on a fresh page would each clear one
        plan.threads = <int>min(
            <double>plan.threads, max(size / slab / 4, inner * item / HUGE_PAGE, 1))
    return plan
