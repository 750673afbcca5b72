"""Drives the states by offsets: a few segments at a time, from their start to their results."""
cimport numpy as cnp

from cyops._core.base.arguments cimport scratch
from cyops._core.base.cyops_pool cimport (
    BY_OFFSETS,
    BY_PIECES,
    Turn,
    abandon,
    cut,
    note,
    room_for,
    run,
    stopped,
    threads_for,
)
from cyops._core.base.decoding cimport decode_gather
from cyops._core.base.walking cimport Operand, attach_flat, copy_integers, is_packed, offset_of
from cyops._core.scatter.stages cimport STAGED, Block, Patch, Plan, pick_operands
from cyops._core.scatter.strategy cimport entry_cost
from cyops._core.segment.by_ids cimport new_table, records_of
from cyops._core.segment.feeding cimport Runs, feed_block
from cyops._core.segment.offsets cimport integer_at
from cyops._core.segment.tracks cimport (
    MOST_RECENTRINGS,
    REDUCING,
    SCANNING,
    SHARING,
    SHARING_AT_ONCE,
    SUMMING_AT_ONCE,
    Purpose,
    Records,
    Tracks,
    close_totals,
    finish_records,
    merge_records,
    moved,
    padded,
    recentre,
    start_records,
)
from cyops._loops.base.fetching cimport FAR_ROWS, LINE, prefetch_span
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport BLOCK, counting_numbers
from cyops._loops.segment.table cimport segment_loops

cnp.import_array()

# These set the order of the additions, so none may depend on the machine.
cdef enum:
    EVEN_STRETCHES = 256  # that the work is cut into, if it is large
    FEWEST_CELLS = 1 << 14  # in a stretch
    SEGMENT_WEIGHT = 4  # a segment takes about as long as this many entries
    SHORTEST_PIECE = 256  # entries, which repay the start and the merge of a record
    PIECES_BYTES = 4 << 20  # for the records of all the pieces
    BATCH_BYTES = 32 << 10  # of records: a small L1
    STACK_WORDS = 1024  # that serve a small call, for which scratch would take too long to get

# Whole segments, or one piece of a long one. A piece keeps its records, to be merged.
cdef struct Stretch:
    intp first, end  # segments
    intp start, stop  # entries
    intp piece  # its number among all the pieces, or -1
    intp leader  # the number of its segment's first piece

cdef struct Walker:
    const Tracks* tracks
    Operand offsets
    Stretch* stretches
    intp count
    intp before
    intp tiles  # of columns, in each plane
    intp parts  # that the planes and tiles of a stretch are shared out in
    intp batch  # segments
    char* memory  # for each thread: a batch's offsets, its counts, and its records
    intp memory_step
    Records pieces
    bint merged  # the pieces are, and now get their shares


cdef inline intp weight_of(intp entries, intp segments) noexcept nogil:
    return entries + SEGMENT_WEIGHT * segments


cdef intp last_within(const Walker* walker, intp first, intp start, intp weight) noexcept:
    """Where the segments from `first` on reach this weight. There is at least one."""
    cdef intp middle, low = first + 1, high = walker.tracks.length
    while low < high:
        middle = high - (high - low) // 2
        if integer_at(&walker.offsets, middle) <= start + weight - weight_of(0, middle - first):
            low = middle
        else:
            high = middle - 1
    return low


cdef intp cut_stretches(Walker* walker, intp start, intp last, intp weight, intp room) noexcept:
    """Returns the number of pieces, or -1 at a bad offset."""
    cdef const Tracks* tracks = walker.tracks
    cdef double row_bytes = <double>walker.before * tracks.width * tracks.cell_bytes
    cdef intp longest = <intp>min((last - start) * row_bytes / PIECES_BYTES, 2.0 ** 61)
    longest = max(longest, weight, <intp>SHORTEST_PIECE)
    cdef bint whole = tracks.purpose == SCANNING  # which has only one order
    cdef intp k, end, stop, parts, first = 0, pieces = 0
    walker.count = 0
    while first < tracks.length:
        end = last_within(walker, first, start, weight)
        stop = integer_at(&walker.offsets, end)
        if not start <= stop <= last:
            return -1
        parts = 1
        if end == first + 1 and not whole:
            parts = max((stop - start) // longest, 1)
        if walker.count + parts > room:
            return -1
        for k in range(parts):
            walker.stretches[walker.count + k] = Stretch(
                first, end, start + cut(stop - start, k, parts),
                start + cut(stop - start, k + 1, parts), pieces + k if parts > 1 else -1, pieces)
        walker.count += parts
        pieces += parts if parts > 1 else 0
        first, start = end, stop
    return pieces


cdef inline intp count_ends(
    const intp* bounds, intp count, intp start, intp stop, intp* ends
) noexcept nogil:
    """List those below `stop`, as distances from `start`."""
    cdef intp k = 0
    while k < count and bounds[k] < stop:
        ends[k] = bounds[k] - start
        k += 1
    return k


cdef inline bint pick_rows(const Plan* plan, Block* block, const Patch* tile) noexcept nogil:
    """False at a bad one. Fetching runs on into the next block, or each would start with misses."""
    cdef const Operand* gather = &plan.decoder.gather.index
    cdef intp beyond = 0
    if plan.decoder.gathering and plan.far_source and plan.planes * plan.width == tile.width:
        beyond = min(tile.first + tile.count - block.start - block.size, <intp>FAR_ROWS)
    if not decode_gather(&plan.decoder, block.start, block.size + beyond, block.source.offsets):
        return False
    pick_operands(plan, block)
    block.source.rows.reach += beyond
    if plan.decoder.gathering and is_packed(gather):
        prefetch_span(gather.data + (block.start + BLOCK + FAR_ROWS) * gather.size,
                      block.size * gather.size)
    return True


cdef void feed_entries(
    const Tracks* tracks, Purpose purpose, Records records, const intp* bounds, intp count,
    Patch columns, Turn* turn
) noexcept nogil:
    """Those of `count` segments, whose offsets have been checked."""
    cdef Block* block = <Block*>room_for(turn, sizeof(Block))
    cdef intp* ends = block.positions
    cdef Runs runs = Runs(ends, 0, 0)
    cdef intp k, stop, most = BLOCK
    if tracks.in_place and bounds[count] - bounds[0] > 16 * count:
        most = tracks.patch_cells
    elif tracks.in_runs:  # the runs must lie in one patch
        most = min(most, tracks.patch_cells // columns.width)
    block.start, block.kept = bounds[0], counting_numbers
    block.upcoming, block.upcoming_step = <char*>bounds, 0
    while block.start < bounds[count] and not stopped(turn, 0):
        block.size = block.count = min(bounds[count] - block.start, most)
        k, stop = runs.first, block.start + block.size
        runs.count = count_ends(bounds + k + 1, count - k - 1, block.start,
                                stop + (purpose == SUMMING_AT_ONCE), ends)
        k += runs.count
        ends[runs.count], runs.count = block.size, runs.count + 1
        if not pick_rows(&tracks.plan, block, &columns):
            abandon(turn)
            return
        feed_block(tracks, purpose, records, block, &runs, columns, turn)
        block.start, runs.first = stop, k


cdef void accumulate(
    const Tracks* tracks, Records records, const intp* bounds, intp count, Patch columns, Turn* turn
) noexcept nogil:
    cdef int _
    start_records(tracks, records, count, columns.width)
    feed_entries(tracks, SCANNING if tracks.purpose == SCANNING else REDUCING, records, bounds,
                 count, columns, turn)
    for _ in range(MOST_RECENTRINGS if tracks.recentres else 0):
        if not recentre(tracks, records, count, columns.width, False):
            break
        recentre(tracks, records, count, columns.width, True)
        feed_entries(tracks, REDUCING, records, bounds, count, columns, turn)


cdef inline intp count_fitting(const intp* bounds, intp count) noexcept nogil:
    """How many of the first segments fit one block together. The very first counts anyway."""
    cdef intp taken = count if bounds[count] - bounds[0] <= BLOCK else 1
    while taken < count and bounds[taken + 1] - bounds[0] <= BLOCK:
        taken += 1
    return taken


cdef void reduce_batch(
    const Tracks* tracks, Records records, intp* bounds, intp count, Patch columns, intp cell,
    intp* counts, Turn* turn
) noexcept nogil:
    cdef Records results = records
    cdef intp taken
    while count:
        taken = count_fitting(bounds, count) if tracks.sums_at_once else count
        if tracks.sums_at_once and 0 < bounds[taken] - bounds[0] <= BLOCK:
            results.data = tracks.outputs.data + cell * tracks.plan.source.size
            feed_entries(tracks, SUMMING_AT_ONCE, results, bounds, taken, columns, turn)
        else:
            accumulate(tracks, records, bounds, taken, columns, turn)
            finish_records(tracks, records, taken, columns.width, cell, counts,
                           <char*>room_for(turn, 16 * STAGED))
        bounds, counts, count = bounds + taken, counts + taken, count - taken
        cell += taken * tracks.width


cdef void share_out(
    const Tracks* tracks, Records records, const intp* bounds, intp count, Patch columns, Turn* turn
) noexcept nogil:
    """Segments that fit one block together need their exponentials only once."""
    cdef bint at_once = (
        tracks.purpose == SHARING and tracks.in_runs and bounds[count] - bounds[0] >= 2 * count)
    cdef intp taken
    while count:
        taken = count_fitting(bounds, count) if at_once else count
        if at_once and bounds[taken] - bounds[0] <= BLOCK:
            start_records(tracks, records, taken, 1)
            feed_entries(tracks, SHARING_AT_ONCE, records, bounds, taken, columns, turn)
        else:
            accumulate(tracks, records, bounds, taken, columns, turn)
            close_totals(tracks, records, taken, columns.width)
            feed_entries(tracks, tracks.purpose, records, bounds, taken, columns, turn)
        bounds, count = bounds + taken, count - taken


cdef void walk_batch(
    const Walker* walker, const Stretch* stretch, intp first, intp count, intp unit, intp* bounds,
    Turn* turn
) noexcept nogil:
    """One tile of one plane."""
    cdef const Tracks* tracks = walker.tracks
    cdef intp* counts = bounds + walker.batch + 1
    cdef Patch columns = Patch(
        unit // walker.tiles, stretch.start, stretch.stop - stretch.start, 0, 0)
    columns.column = unit % walker.tiles * tracks.tile_width
    columns.width = min(tracks.plan.width - columns.column, tracks.tile_width)
    cdef intp cell = offset_of(&tracks.plan.target.planes, columns.plane) + columns.column
    cdef Records records = Records(
        <char*>(bounds + padded(2 * walker.batch + 1)), padded(walker.batch * tracks.tile_width),
        tracks.tile_width, 0, 0)
    if stretch.piece >= 0:
        records = moved(walker.pieces, cell // (tracks.length * tracks.width), cell % tracks.width)
        records.row += (stretch.leader if walker.merged else stretch.piece) * walker.before
        if walker.merged:
            feed_entries(tracks, tracks.purpose, records, bounds, 1, columns, turn)
        else:
            accumulate(tracks, records, bounds, 1, columns, turn)
    elif tracks.purpose == REDUCING:
        reduce_batch(
            tracks, records, bounds, count, columns, cell + first * tracks.width, counts, turn)
    elif tracks.purpose == SCANNING:
        accumulate(tracks, records, bounds, count, columns, turn)
    else:
        share_out(tracks, records, bounds, count, columns, turn)


cdef void walk_stretch(void* context, intp task, Turn* turn) noexcept nogil:
    cdef const Walker* walker = <Walker*>context
    cdef const Stretch* stretch = &walker.stretches[task // walker.parts]
    cdef intp* bounds = <intp*>(walker.memory + turn.thread * walker.memory_step)
    cdef intp unit, count, first = stretch.first, part = task % walker.parts
    cdef intp units = walker.tracks.plan.planes * walker.tiles
    bounds[0] = stretch.start
    while first < stretch.end and not (walker.merged and stretch.piece < 0):
        count = min(stretch.end - first, walker.batch)
        copy_integers(&walker.offsets, 0, first + 1, count, bounds + 1)
        if first + count == stretch.end:
            bounds[count] = stretch.stop
        if bounds[count] > stretch.stop or not segment_loops.lengths(
                bounds, count, bounds + walker.batch + 1):
            abandon(turn)
            return
        for unit in range(cut(units, part, walker.parts), cut(units, part + 1, walker.parts)):
            if stopped(turn, count):
                return
            walk_batch(walker, stretch, first, count, unit, bounds, turn)
        bounds[0] = bounds[count]
        first += count


cdef void merge_pieces(void* context, intp task, Turn* turn) noexcept nogil:
    """Those of one segment, if the task is its first."""
    cdef const Walker* walker = <Walker*>context
    cdef const Tracks* tracks = walker.tracks
    cdef const Stretch* stretch = &walker.stretches[task]
    cdef const Stretch* last = stretch
    cdef Records records
    cdef intp plane, piece, entries
    if stretch.piece != stretch.leader:
        return
    while last + 1 < walker.stretches + walker.count and last[1].first == stretch.first:
        last += 1
    entries = last.stop - stretch.start
    for plane in range(walker.before):
        records = moved(walker.pieces, stretch.piece * walker.before + plane, 0)
        for piece in range(1, last.piece - stretch.piece + 1):
            merge_records(
                tracks, records, counting_numbers, moved(records, piece * walker.before, 0), 1)
        if tracks.purpose == REDUCING:
            finish_records(tracks, records, 1, tracks.width,
                           (plane * tracks.length + stretch.first) * tracks.width, &entries,
                           <char*>room_for(turn, 16 * STAGED))
        else:
            close_totals(tracks, records, 1, tracks.width)


cdef intp count_parts(const Walker* walker, intp total, int threads) noexcept:
    """Enough that the heaviest stretch is half of a thread's share."""
    cdef const Stretch* each = walker.stretches
    cdef intp k, heaviest = 0
    for k in range(walker.count if threads > 1 else 0):
        heaviest = max(
            heaviest, weight_of(each[k].stop - each[k].start, each[k].end - each[k].first))
    return min(1 + <intp>(2.0 * threads * heaviest / total),
               walker.tracks.plan.planes * walker.tiles)


cdef int walk_offsets(Tracks* tracks, cnp.ndarray offsets, intp entries) except -1:
    """Write the outputs, or the sink. The result has cells. Returns 1 at a bad offset or row."""
    cdef Walker walker
    cdef Stretch[3] few_stretches
    cdef double[STACK_WORDS] stack
    walker.tracks, walker.before, walker.merged = tracks, tracks.rows // tracks.length, False
    attach_flat(&walker.offsets, offsets)
    cdef intp start = integer_at(&walker.offsets, 0)
    cdef intp last = integer_at(&walker.offsets, tracks.length)
    if not 0 <= start <= last <= entries:
        return 1
    cdef intp total = weight_of(last - start, tracks.length)
    cdef intp fewest = FEWEST_CELLS
    if tracks.in_place and last - start > 64 * tracks.length:  # these take a tenth of the time
        fewest *= 32 // tracks.plan.source.size
    cdef intp weight = max(ceil_div(total, EVEN_STRETCHES), ceil_div(fewest, tracks.width))
    cdef intp room = 3 * ceil_div(total, weight)
    cdef cnp.ndarray stretches = scratch(room * sizeof(Stretch), False) if room > 3 else None
    walker.stretches = &few_stretches[0] if stretches is None else <Stretch*>stretches.data
    cdef intp pieces = cut_stretches(&walker, start, last, weight, room)
    if pieces < 0:
        return 1
    if pieces:
        _table = new_table(tracks, pieces * walker.before, "segments have {} pieces", pieces)
        walker.pieces = records_of(tracks, _table, pieces * walker.before)
        note(BY_PIECES)

    cdef double each = (
        0.02 * tracks.plan.source.size if tracks.in_place else entry_cost(&tracks.plan))
    cdef double cost = (total * each + 4 * tracks.length) * tracks.plan.planes
    cdef int threads = threads_for(cost)
    walker.tiles = ceil_div(tracks.plan.width, tracks.tile_width)
    walker.parts = count_parts(&walker, total, threads)
    walker.batch = max(min(
        BATCH_BYTES // (tracks.tile_width * tracks.cell_bytes), <intp>BLOCK, tracks.length), 1)
    walker.memory_step = (padded(2 * walker.batch + 1) * sizeof(intp) + 4 * LINE
                          + padded(walker.batch * tracks.tile_width) * tracks.cell_bytes)
    walker.memory = <char*>stack
    if threads * walker.memory_step > <intp>sizeof(stack):
        _memory = scratch(threads * walker.memory_step, False)
        walker.memory = (<cnp.ndarray>_memory).data
    walker.memory += -<size_t>walker.memory % LINE
    note(BY_OFFSETS)
    if run(walk_stretch, &walker, walker.count * walker.parts, threads, cost):
        return 1
    if pieces:
        run(merge_pieces, &walker, walker.count, 1, pieces * walker.before * tracks.width)
        walker.merged = True
        if tracks.purpose != REDUCING:
            run(walk_stretch, &walker, walker.count * walker.parts, threads, cost)
    return 0
