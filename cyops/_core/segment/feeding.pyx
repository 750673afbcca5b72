"""Feeds a block of entries to their records. Ids and offsets both come this way."""
from libc.string cimport memcpy

from cyops._core.base.cyops_pool cimport BY_RUNS, Turn, abandon, note, stopped
from cyops._core.base.dtypes cimport kind_for, size_of
from cyops._core.base.overflow cimport watch_rows
from cyops._core.scatter.stages cimport Block, Patch, Plan, load, load_product, packed_rows, rows_of
from cyops._core.segment.tracks cimport (
    LOG_SHARING,
    REDUCING,
    SCANNING,
    SHARING_AT_ONCE,
    SUMMING_AT_ONCE,
    Purpose,
    Records,
    Track,
    Tracks,
    moved,
    read_records,
    rows_in,
    update_track,
)
from cyops._loops.base cimport table
from cyops._loops.base.fetching cimport STREAM_AHEAD
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport (
    BLOCK,
    Batch,
    Kind,
    Rows,
    counting_numbers,
    loops,
    plain_batch,
    row_at,
)
from cyops._loops.segment.table cimport (
    IN_RUNS,
    REPEATING,
    SCATTERED,
    SPREAD,
    TRAILING,
    TRAILING_RUNS,
    WHOLE_ROWS,
    Feed,
    segment_loops,
)

cdef enum:
    GLANCES = 16  # pairs of neighbours that show whether a block is made of runs
    SHORTEST_RUN = 4  # in the mean; shorter ones take less time entry by entry


cdef bint is_repeating(const intp* picks, intp count) noexcept nogil:
    cdef intp i, changes = 0, step = (count - 1) // GLANCES
    for i in range(GLANCES if step else 0):
        changes += picks[i * step] != picks[i * step + 1]
        if changes > 1:
            return False
    return step != 0


cdef inline bint takes_only_runs(const Tracks* tracks) noexcept nogil:
    """A scatter's cell is `in_runs` only where a loop of summing.pyx has replaced its own."""
    return tracks.each[0].state == SCATTERED


cdef void choose_walk(
    const Tracks* tracks, Feed* feed, Block* block, const Runs* runs, Purpose purpose
) noexcept nogil:
    feed.walk, feed.batch.count = SPREAD, block.count
    feed.batch.target.picks, feed.slots = block.picks, tracks.length
    if runs:
        feed.ends, feed.runs = runs.ends, runs.count
        feed.batch.target.picks = counting_numbers + runs.first
        if tracks.in_runs and (purpose == SHARING_AT_ONCE or takes_only_runs(tracks)
                               or block.count >= min(SHORTEST_RUN * runs.count, BLOCK + 1)):
            feed.walk = WHOLE_ROWS if purpose == SUMMING_AT_ONCE else IN_RUNS
        else:
            segment_loops.expand_runs(feed, block.slots)
            feed.batch.target.picks = block.slots
    elif tracks.in_runs and not tracks.plan.sink.data and is_repeating(block.picks, block.count):
        # In a run, an update would wait for the store of the one before.
        feed.walk, feed.ends = REPEATING, block.sink.offsets
        feed.runs = segment_loops.find_runs(block.picks, block.count, block.sink.offsets)
        note(BY_RUNS)
    if purpose == SCANNING and tracks.width == 1:
        feed.walk = (
            TRAILING_RUNS if is_repeating(feed.batch.target.picks, block.count) else TRAILING)


cdef void load_values(
    const Tracks* tracks, const Track* track, Kind loaded, Feed* feed, Block* block,
    const Patch* patch
) noexcept nogil:
    cdef const Plan* plan = &tracks.plan
    cdef const char* values
    cdef Rows rows
    feed.kind, feed.batch.lead, feed.batch.factors.data = loaded, plan.lead, NULL
    if track.unstaged:
        feed.batch.source = rows_of(&plan.source, block.source.rows, patch)
        if plan.scale.data:
            feed.batch.factors = rows_of(&plan.scale, block.scale.rows, patch)
        return
    if track.product != table.OPAQUE:
        values = load_product(plan, block, patch, track.product, loaded)
    else:
        values = load(&plan.source, &block.source, patch, loaded, block.buffers[0],
                      block.buffers[2], False)
    feed.batch.source = packed_rows(values, patch.width * size_of(loaded))
    feed.batch.lead = STREAM_AHEAD
    if values == <char*>block.buffers[0]:  # what the loop fetches is then the next to be staged
        rows = rows_of(&plan.source, block.source.rows, patch)
        feed.batch.lead = 0 if not block.source.consecutive else (
            <size_t>rows.data + (patch.first + patch.count) * rows.step - <size_t>values)


cdef char* packed_sink(const Plan* plan, const Block* block, const Patch* patch) noexcept nogil:
    """Where the patch's results go, or NULL if they do not follow one another."""
    cdef Rows rows = rows_of(&plan.sink, block.sink.rows, patch)
    if block.sink.consecutive and (patch.count == 1 or rows.step == patch.width * plan.sink.size):
        return row_at(rows, 0)
    return NULL


cdef void spread_to_sink(
    const Plan* plan, const Block* block, const Patch* patch, const char* results
) noexcept nogil:
    cdef intp size = patch.width * plan.sink.size, unit = min(plan.sink.size, 8)
    cdef int kind = kind_for(c"u", unit)
    cdef Batch batch = plain_batch(rows_of(&plan.sink, block.sink.rows, patch),
                                   packed_rows(results, size), patch.count, size // unit)
    loops.apply[<int>table.ASSIGN][kind][kind](NULL, NULL, &batch)


cdef void leave_trail(const Track* track, Feed* feed) noexcept nogil:
    """Update a row at a time, and copy each record as it then stands."""
    cdef Feed one = feed[0]
    cdef char* trail = <char*>feed.spare[0]
    cdef intp _, field, size = feed.batch.width * track.size
    one.batch.count = 1
    for _ in range(feed.batch.count):
        update_track(track, &one)
        for field in range(track.fields):
            memcpy(trail, row_at(one.batch.target, 0) + field * feed.gap, size)
            trail += size
        one.batch.target.picks += 1
        one.batch.source.picks += 1
        one.kept += 1


cdef void emit(
    const Tracks* tracks, Purpose purpose, Feed* feed, Block* block, const Patch* patch
) noexcept nogil:
    """Give the sink a result for each entry."""
    cdef const Plan* plan = &tracks.plan
    cdef char* packed = packed_sink(plan, block, patch)
    cdef char* out = packed if packed else <char*>block.buffers[0]
    cdef const Track* track = &tracks.each[0]
    feed.spare[0] = block.buffers[1]
    if purpose == SCANNING:
        if packed and track.fields == 1 and tracks.outputs.read == tracks.outputs.kind:
            feed.spare[0] = <double*>packed  # the states are the results
        if tracks.width == 1:
            update_track(track, feed)
        else:
            feed.batch.target.reach = feed.batch.source.reach = 0
            leave_trail(track, feed)
        if feed.failed[0]:
            return
        read_records(tracks, tracks.outputs, Records(<char*>feed.spare[0], 0, patch.width, 0, 0),
                     patch.count, patch.width, NULL, <char*>feed.spare[1], out)
    else:
        if packed and feed.kind == plan.sink.kind:
            feed.spare[0] = <double*>packed
        if purpose == SHARING_AT_ONCE:
            segment_loops.share_runs(feed)
        else:
            segment_loops.shares(feed, purpose == LOG_SHARING)
        if <char*>feed.spare[0] != out:
            loops.convert[<int>feed.kind][<int>plan.sink.kind](
                out, feed.spare[0], patch.count * patch.width)
    if not packed:
        spread_to_sink(plan, block, patch, out)


cdef inline bint loads_alike(const Track* a, const Track* b) noexcept nogil:
    return a.product == b.product and a.unstaged == b.unstaged


cdef void feed_patch(
    const Tracks* tracks, Purpose purpose, Records records, Feed* feed, Block* block,
    const Patch* patch, const intp* picks, bint far
) noexcept nogil:
    cdef const Track* track
    cdef Kind loaded
    cdef intp k
    feed.batch.count, feed.batch.width = patch.count, patch.width
    feed.batch.upcoming_step = block.upcoming_step
    feed.batch.upcoming = block.upcoming + patch.first * block.upcoming_step
    feed.start, feed.kept = block.start, block.kept + patch.first
    if tracks.weighted:
        feed.weights = <const double*>load(&tracks.plan.scale, &block.scale, patch, table.F64,
                                           block.buffers[1], block.buffers[2], False)
    for k in range(tracks.count):
        track = &tracks.each[k]
        loaded = track.loaded_in_runs if feed.walk in (IN_RUNS, REPEATING) else track.loaded
        if k == 0 or loaded != feed.kind or not loads_alike(track, track - 1):
            load_values(tracks, track, loaded, feed, block, patch)
        feed.batch.target = rows_in(track, records)
        feed.batch.target.picks, feed.batch.target.reach = picks, far * (block.count - patch.first)
        feed.gap, feed.rules = records.width * track.size, track.rules
        if purpose == SUMMING_AT_ONCE:
            feed.batch.target.step = records.width * size_of(loaded)
        if track.watched:
            watch_rows(tracks.plan.recipe.watch, feed.batch.source, patch.count, patch.width)
        if purpose == REDUCING or purpose == SUMMING_AT_ONCE:
            update_track(track, feed)
        else:
            emit(tracks, purpose, feed, block, patch)


cdef void feed_block(
    const Tracks* tracks, Purpose purpose, Records records, Block* block, const Runs* runs,
    Patch columns, Turn* turn
) noexcept nogil:
    """The records start at the first of the columns. By offsets, those span a stretch's entries."""
    cdef const Plan* plan = &tracks.plan
    cdef Patch patch = columns
    cdef intp height = max(tracks.patch_cells // columns.width, 1)
    cdef intp end = columns.column + columns.width
    cdef Feed feed
    cdef Rows rows
    cdef bint failed = False
    feed.failed = &failed
    feed.weights, feed.spare[0], feed.spare[1] = NULL, block.buffers[1], block.buffers[2]
    choose_walk(tracks, &feed, block, runs, purpose)
    cdef const intp* picks = feed.batch.target.picks
    patch.first = 0
    if plan.far_source and (block.source.rows.reach == block.count or block.start == columns.first):
        rows = rows_of(&plan.source, block.source.rows, &patch)
        loops.fetch_first(&rows, columns.width * plan.source.size)
    while patch.first < block.count:
        patch.count, patch.column = min(height, block.count - patch.first), columns.column
        while patch.column < end:
            patch.width = min(end - patch.column, tracks.patch_cells)
            feed_patch(tracks, purpose, moved(records, 0, patch.column - columns.column), &feed,
                       block, &patch, picks + patch.first, plan.far)
            if failed:
                abandon(turn)
            if stopped(turn, patch.count * patch.width):
                return
            patch.column += patch.width
        patch.first += height
