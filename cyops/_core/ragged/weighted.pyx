"""Weighted draws within segments, by the methods of `categorical`.

A few draws from a short segment go through a tile, whose classes are the segment's 32 lanes.
Without replacement, short segments get their Gumbel keys together. Any other is a row of its own.
"""

cdef int64_t NO_DRAW = -1

cdef struct WeightedDraws:
    SegmentDraws draws
    const Operand* probs
    Kind kind  # that they are read as
    bint in_place
    bint (*together)(WeightedDraws*, intp, intp, Worker*) noexcept nogil  # short rows; or NULL
    intp tasks
    char* workspace  # each thread has a `Draws`, and then the workspace of that
    intp workspace_step
    intp bad_rows[MAX_THREADS]

cdef struct TileBuffers:
    double lanes[TILE_ROWS * FOLDED_LANES]
    double columns[TILE_ROWS * FOLDED_LANES]
    double tops[TILE_ROWS]
    double sums[TILE_ROWS * FOLDED_LANES]
    int64_t drawn[TILE_ROWS * FEW_DRAWS]
    double values[CLASS_BLOCK]

cdef struct KeyBuffers:
    double keys[TILE_ROWS * MOST_RANKED]
    uint64_t words[TILE_ROWS * MOST_RANKED]
    double values[MOST_RANKED]
    intp order[MOST_RANKED]


cdef inline bint repeats(const SegmentDraws* draws, intp row) noexcept nogil:
    cdef const Span* spans = draws.spans.items
    return draws_for_equal_rows(draws) and 0 < row < draws.spans.count and (
        spans[row].start == spans[row - 1].start and spans[row].end == spans[row - 1].end)


cdef void draw_from_row(WeightedDraws* job, intp row, Worker* worker) noexcept nogil:
    cdef char* workspace = job.workspace + worker.thread * job.workspace_step
    cdef Draws* lone = <Draws*>workspace
    cdef Span span = job.draws.spans.items[row]
    cdef int64_t* out = job.draws.out + row * job.draws.count
    cdef intp i, drawn = 0, end = row + 1
    cdef Fault fault
    if repeats(&job.draws, row):
        return
    while repeats(&job.draws, end):
        end += 1
    cdef intp count = (end - row) * job.draws.count
    if span.start < span.end:
        lone.values.data = job.probs.data + span.start * job.probs.entries.strides[0]
        lone.classes, lone.out = span.end - span.start, <char*>out
        lone.count = count if lone.replace else min(count, lone.classes)
        lone.key = substream(job.draws.key, row)
        fault = draw_lone_row(lone, workspace + sizeof(Draws), worker)
        drawn = lone.count if fault.row else fault.left
        if not fault.row and fault.flaw == BAD_VALUE:
            job.bad_rows[worker.thread] = min(job.bad_rows[worker.thread], row)
    for i in range(0 if stopped(worker, count) else count):
        out[i] = span.start + out[i] if i < drawn else -1


cdef intp place_in_lane(
    const void* values, Kind kind, intp length, intp lane, double uniform
) noexcept nogil:
    cdef double weight, total = 0
    cdef intp i = lane, place = lane
    while i < length:
        total += item_at(values, kind, i)
        i += FOLDED_LANES
    cdef double goal = uniform * linear_weight(total, total)  # a subnormal one has too few bits
    while lane < length:
        weight = item_at(values, kind, lane)
        place = lane if (goal >= 0) & (weight > 0) else place
        goal, lane = goal - linear_weight(weight, total), lane + FOLDED_LANES
    return place


cdef inline const char* read_span(
    const WeightedDraws* job, Span span, void* capacity
) noexcept nogil:
    if job.in_place:
        return job.probs.data + span.start * job.probs.size
    return read_block(job.probs, 0, span.start, span.end - span.start, job.kind, capacity)


cdef void fold_spans(
    const WeightedDraws* job, const Span* spans, intp rows, intp used, TileBuffers* own
) noexcept nogil:
    cdef fold_loop fold = categorical_loops().fold[<int>job.kind]
    cdef intp r, row_size = used * size_of(job.kind)
    cdef const char* values
    cdef Span whole
    if job.in_place:
        fold(job.probs.data, job.probs.entries.shape[0], spans, rows, used, own.lanes)
        return
    for r in range(rows):
        whole = Span(0, spans[r].end - spans[r].start)
        values = <char*>own.values
        if 0 < whole.end <= CLASS_BLOCK:
            values = read_span(job, spans[r], own.values)
        fold(values, min(whole.end, <intp>CLASS_BLOCK), &whole, 1, used,
             <char*>own.lanes + r * row_size)


cdef bint draw_tile(WeightedDraws* job, intp first, intp rows, Worker* worker) noexcept nogil:
    """False if some row is left, with -2 for its first draw."""
    cdef TileBuffers* own = <TileBuffers*>scratch_for(worker, sizeof(TileBuffers))
    cdef const Span* spans = job.draws.spans.items + first
    cdef intp r, i, length, count = job.draws.count
    cdef int64_t* out = job.draws.out + first * count
    cdef Law law = Law(False, 1, -INFINITY)
    cdef intp used = 1
    for r in range(rows):
        used = max(used, min(spans[r].end - spans[r].start, <intp>FOLDED_LANES))
    cdef Tile tile = Tile(rows, used, &own.columns[0], &own.sums[0], &own.tops[0], NULL)
    cdef const double* totals = own.sums + (used - 1) * rows
    cdef intp[TILE_ROWS] unfinished
    cdef intp k, left = 0
    cdef const char* values
    cdef Stream stream
    cdef bint whole = True
    fold_spans(job, spans, rows, used, own)
    categorical_loops().cumulate_tile[<int>job.kind](own.lanes, &law, &tile)
    categorical_loops().search_tile(&tile, job.draws.key, NULL, first, 0, count, own.drawn)
    for r in range(rows):
        for i in range(r * count, (r + 1) * count):
            out[i] = spans[r].start + own.drawn[i] | -<int64_t>(totals[r] == 0)
        unfinished[left] = r
        left += (spans[r].end - spans[r].start > FOLDED_LANES) & (totals[r] > 0) | (
            totals[r] != totals[r])
    for k in range(left):
        r = unfinished[k]
        if not totals[r] > 0:  # it is too long, or has a bad weight, or a lane has overflowed
            out[r * count], whole = -2, False
            continue
        values, length = read_span(job, spans[r], own.values), spans[r].end - spans[r].start
        stream = substream(substream(job.draws.key, first + r), 0)
        for i in range(r * count, (r + 1) * count):
            out[i] = spans[r].start + place_in_lane(
                values, job.kind, length, own.drawn[i], unit_interval(next_word(&stream)))
    return whole


cdef bint draw_by_keys(WeightedDraws* job, intp first, intp rows, Worker* worker) noexcept nogil:
    """As `draw_tile`, without replacement: the highest keys win, as in distinct.pyx."""
    cdef KeyBuffers* own = <KeyBuffers*>scratch_for(worker, sizeof(KeyBuffers))
    cdef const Span* spans = job.draws.spans.items + first
    cdef double* noise = <double*>own.words
    cdef intp r, i, length, drawn, n = 0, count = job.draws.count
    cdef int64_t* out = job.draws.out + first * count
    cdef const char* values
    cdef Stream stream
    cdef bint whole = True
    for r in range(rows):
        length = spans[r].end - spans[r].start
        if 0 < length <= MOST_RANKED:
            values = read_span(job, spans[r], own.values)
            stream = substream(job.draws.key, first + r)
            for i in range(length):
                own.keys[n + i], own.words[n + i] = item_at(values, job.kind, i), next_word(&stream)
            n += length
    loops.log(own.keys, n)
    rng_loops().gumbels(own.words, noise, n)
    n = 0
    for r in range(rows):
        length, drawn = spans[r].end - spans[r].start, -1
        if length <= MOST_RANKED:
            drawn = min(
                categorical_loops().rank_sums(own.keys + n, noise + n, length, own.order), count)
            n += length
            loops.fill(<char*>out, <char*>&NO_DRAW, sizeof(int64_t), count)
        for i in range(drawn):
            out[i] = spans[r].start + own.order[i]
        if drawn < 0:
            out[0], whole = -2, False
        out += count
    return whole


cdef void draw_some(void* context, intp task, Worker* worker) noexcept nogil:
    cdef WeightedDraws* job = <WeightedDraws*>context
    cdef intp row, n, first = cut(job.draws.spans.count, task, job.tasks)
    cdef intp end = cut(job.draws.spans.count, task + 1, job.tasks)
    while first < end and not stopped(worker, TILE_ROWS * FOLDED_LANES):
        n = min(end - first, <intp>TILE_ROWS)
        if not (job.together and job.together(job, first, n, worker)):
            for row in range(first, first + n):
                if not job.together or job.draws.out[row * job.draws.count] == -2:
                    draw_from_row(job, row, worker)
        first += n


cdef intp draw_by_weights(const SegmentDraws* draws, const Operand* probs) except -1:
    """Returns the first row that has a bad weight, or the number of rows."""
    cdef WeightedDraws job
    cdef Draws lone
    cdef intp rows = draws.spans.count
    job.draws, job.probs, job.kind = draws[0], probs, reading_kind(probs.kind, 1)
    job.in_place = probs.kind == job.kind and is_packed(probs)
    job.together = NULL
    if draws.plan.method != SINGLE_ROWS:
        job.together = draw_tile if draws.plan.method == LANE_TILES else draw_by_keys
    cdef double cost = rows * draws.plan.row_cost + (
        0.5 if draws.replace else 5) * draws.spans.total
    cdef int thread, threads = <int>min(threads_for(cost), rows)
    begin_draws(&lone)
    lone.values, lone.logits, lone.replace, lone.rows = probs[0], False, draws.replace, 1
    lone.classes, lone.count, lone.out_kind = draws.spans.longest, draws.count, Kind.I64
    lone.count *= rows if draws_for_equal_rows(draws) else 1
    lone.row_threads = 1
    if 2 * draws.spans.longest > draws.spans.total and rows <= TILE_ROWS:
        threads, lone.row_threads = 1, threads_for(cost / rows)
    job.workspace_step = ceil_div(sizeof(Draws) + workspace_for_any(&lone), 64) * 64
    cdef cnp.ndarray workspace = new_scratch(threads * job.workspace_step, False)
    job.workspace, job.tasks = workspace.data, min(rows, 16 * threads) if threads > 1 else 1
    for thread in range(threads):
        (<Draws*>(job.workspace + thread * job.workspace_step))[0] = lone
        job.bad_rows[thread] = rows
    if job.together:
        note(BY_TILES)
    run(draw_some, &job, job.tasks, threads, cost if lone.row_threads == 1 else INFINITY)
    for thread in range(threads):
        rows = min(rows, job.bad_rows[thread])
    return rows
