"""Tables of states: how their records start, merge, and become results."""
from libc.string cimport memcpy

from cyops._core.base.cyops_pool cimport BY_RECENTRING, note
from cyops._core.base.dtypes cimport size_of
from cyops._core.scatter.stages cimport STAGED
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport Rows, loops, plain_batch
from cyops._loops.segment.table cimport Feed, Reading, recentre_loop, segment_loops


cdef void start_track(const Track* track, Records records, intp count, intp width) noexcept nogil:
    cdef Rows rows = rows_in(track, records)
    cdef intp i, field, gap = records.width * track.size
    if records.width == 1 or track.fields == 1 and width == records.width:
        loops.fill(rows.data, <const char*>track.start, track.fields * track.size, count * width)
        return
    for i in range(count):
        for field in range(track.fields):
            if i:
                memcpy(rows.data + i * rows.step + field * gap, rows.data + field * gap,
                       width * track.size)
            else:
                loops.fill(rows.data + field * gap, <const char*>&track.start[field], track.size,
                           width)


cdef void start_records(
    const Tracks* tracks, Records records, intp count, intp width
) noexcept nogil:
    cdef intp k
    for k in range(tracks.count):
        start_track(&tracks.each[k], records, count, width)


cdef bint recentre(
    const Tracks* tracks, Records records, intp count, intp width, bint restart
) noexcept nogil:
    """Whether a variance has lost digits. After a `restart`, the same entries will keep them."""
    cdef recentre_loop loop
    cdef Reading reading
    cdef bint lossy = False
    cdef intp k
    for k in range(tracks.count):
        loop = segment_loops.states[<int>tracks.each[k].state].recentre
        if loop:
            reading = reading_of(&tracks.each[k], records, count, width)
            lossy |= loop(NULL, &reading, restart)
        elif restart:
            start_track(&tracks.each[k], records, count, width)
    if lossy:
        note(BY_RECENTRING)
    return lossy


cdef void close_totals(
    const Tracks* tracks, Records records, intp count, intp width
) noexcept nogil:
    """Make the sums of a softmax ready for its shares."""
    cdef Reading reading = reading_of(&tracks.each[0], records, count, width)
    segment_loops.close_totals(&reading, tracks.purpose == LOG_SHARING)


cdef void merge_records(
    const Tracks* tracks, Records records, const intp* picks, Records others, intp count
) noexcept nogil:
    """Row i of the others goes into row picks[i]. There are at most BLOCK."""
    cdef const Track* track
    cdef Feed feed
    cdef intp k
    for k in range(tracks.count):
        track = &tracks.each[k]
        feed.batch = plain_batch(
            rows_in(track, records), rows_in(track, others), count, records.width)
        feed.batch.target.picks = picks
        feed.gap, feed.rules = records.width * track.size, track.rules
        if track.merge:
            track.merge(NULL, &feed)
        else:
            track.apply_merge(NULL, NULL, &feed.batch)


cdef void read_records(
    const Tracks* tracks, const Output* output, Records records, intp count, intp width,
    const intp* counts, char* buffer, char* out
) noexcept nogil:
    """Write the output of up to STAGED cells, which are whole rows or part of one."""
    cdef const Track* track = &tracks.each[output.track]
    cdef Reading reading = reading_of(track, records, count, width)
    cdef char* values = reading.records
    if output.read == output.kind:
        buffer = out
    if output.divided:
        segment_loops.divide(<double*>buffer, <double*>values, counts, count,
                             width * size_of(output.read) // 8)
        values = buffer
    elif track.fields > 1:
        reading.statistic, reading.empty, reading.ddof = output.statistic, output.empty, tracks.ddof
        segment_loops.states[<int>track.state].finish(NULL, &reading, buffer, size_of(output.read))
        values = buffer
    if output.read != output.kind:
        loops.convert[<int>output.read][<int>output.kind](out, values, count * width)
    elif values != out:
        memcpy(out, values, count * width * size_of(output.kind))


cdef void finish_records(
    const Tracks* tracks, Records records, intp count, intp width, intp cell, const intp* counts,
    char* buffer
) noexcept nogil:
    """Write every output, from this cell of the result on."""
    cdef const Output* output
    cdef bint whole = width == tracks.width == records.width
    cdef intp k, at, piece, column, row = 0, height = max(STAGED // width, 1) if whole else 1
    while row < count:
        for piece in range(ceil_div(width, STAGED)):
            column = piece * STAGED
            at = cell + row * tracks.width + column
            for k in range(tracks.output_count):
                output = &tracks.outputs[k]
                read_records(
                    tracks, output, moved(records, row, column), min(height, count - row),
                    min(width - column, <intp>STAGED), counts + row if output.divided else NULL,
                    buffer, output.data + at * size_of(output.kind))
        row += height
