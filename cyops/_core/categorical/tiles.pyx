"""Draws from short rows, many at a time. A row draws the same in a tile of any height."""

cdef enum:
    BAND_ROWS = 16  # that go to one task together, since a lower tile would not fill its vectors


cdef struct Tiling:
    double read[TILE_CELLS]
    double columns[TILE_CELLS]
    double sums[TILE_CELLS]
    int64_t ids[TILE_CELLS]
    double tops[2][TILE_ROWS]  # now, and before any draw
    double totals[TILE_ROWS]
    double filters[3][TILE_ROWS]
    Row row  # the first
    Tile tile
    const char* values


cdef inline bint share_a_law(const Draws* job, intp first, intp rows) noexcept nogil:
    """Whether these rows are read alike, whatever their temperatures."""
    cdef intp r
    for r in range(first, first + rows if job.temperature.values else 0):
        if not job.logits or reading_kind(Kind.F32, job.temperature.values[r]) != Kind.F32:
            return False
    return True


cdef inline void read_tile(Tiling* own, const Draws* job) noexcept nogil:
    cdef intp n, r = 0, first = own.row.number, rows = own.tile.rows
    own.values = <char*>own.read
    if not job.mask.flags.data:
        own.values = read_values(&own.row, 0, rows * job.classes, own.read)
        return
    while r < rows:
        n, own.row.number = min(1 if job.mask.packed else BLOCK // job.classes, rows - r), first + r
        read_values(&own.row, 0, n * job.classes,
                    <double*>(own.values + r * job.classes * size_of(own.row.kind)))
        r += n
    own.row.number = first


cdef const double* spread_setting(
    const Setting* setting, double neutral, const Tiling* own, double* buffer
) noexcept nogil:
    if setting.values:
        return setting.values + own.row.number
    loops.fill(<char*>buffer, <const char*>&setting.scalar, sizeof(double), own.tile.rows)
    return NULL if setting.scalar == neutral else buffer


cdef inline void filter_rows(Tiling* own, const Draws* job) noexcept nogil:
    cdef TileFilters filters = TileFilters(
        spread_setting(&job.top_k, max(job.top_k.scalar, job.classes), own, own.filters[0]),
        spread_setting(&job.top_p, 1, own, own.filters[1]),
        spread_setting(&job.min_p, 0, own, own.filters[2]))
    categorical_loops().filter_tile[
        <int>own.row.kind](own.columns, &own.row.law, &own.tile, &filters)


cdef intp draw_in_turn(Tiling* own, const Draws* job, bint greedy) noexcept nogil:
    """Each draw takes its class out of the tile. Returns how many every row could make."""
    cdef int64_t[TILE_ROWS] drawn
    cdef double gone = NAN if greedy else -INFINITY if own.row.law.logits else 0
    cdef intp draw, r, rows = own.tile.rows
    cdef int kind = own.row.kind
    for draw in range(job.count):
        if greedy and (draw == 0 or job.request == LIKELIEST):
            categorical_loops().find_tops[kind](own.columns, &own.tile, drawn)
        elif greedy and not job.replace:
            return draw
        elif not greedy:
            if draw and not categorical_loops().cumulate_tile[kind](NULL, &own.row.law, &own.tile):
                return draw
            categorical_loops().search_tile(
                &own.tile, job.key, job.row_keys, own.row.number, draw, 1, drawn)
        for r in range(rows):
            own.ids[r * job.count + draw] = drawn[r]
            if kind == Kind.F32:
                (<float*>own.columns)[drawn[r] * rows + r] = gone
            else:
                own.columns[drawn[r] * rows + r] = gone
    return job.count


cdef void keep_totals(Tiling* own) noexcept nogil:
    """As the logarithms that the draws' log-probabilities need."""
    cdef intp r, rows = own.tile.rows
    cdef const double* totals = own.sums + (own.tile.classes - 1) * rows
    for r in range(rows):
        own.tops[1][r], own.totals[r] = own.tops[0][r], totals[r]
    if not own.row.law.logits:
        for r in range(rows):
            own.totals[r] /= linear_weight(own.tops[1][r], own.tops[1][r])
        loops.log(own.tops[1], rows)
    loops.log(own.totals, rows)


cdef void write_logprobs(const Tiling* own, const Draws* job, double* out) noexcept nogil:
    cdef intp i, r, at, rows = own.tile.rows, count = job.count
    cdef double temperature = own.row.law.temperature
    for r in range(rows):
        for i in range(r * count, (r + 1) * count):
            at = r * job.classes + own.ids[i]
            out[i] = item_at(own.values, own.row.kind, at)
    loops.log(out, 0 if own.row.law.logits else rows * count)
    for r in range(rows):
        temperature = own.tile.temperatures[r] if own.tile.temperatures else temperature
        for i in range(r * count, (r + 1) * count):
            out[i] = log_weight(out[i], own.tops[1][r], temperature) - own.totals[r]
    for r in range(rows if job.log_totals else 0):
        job.log_totals[own.row.number + r] = own.tops[1][r] + own.totals[r]


cdef bint scan_rows(Tiling* own, const Draws* job) noexcept nogil:
    """False if a row has a bad value, or no weight."""
    cdef intp r, size = job.classes * size_of(own.row.kind)
    cdef double top
    for r in range(own.tile.rows):
        top = own.row.nothing
        own.ids[r] = categorical_loops().find_top[<int>own.row.kind](
            own.values + r * size, job.classes, job.logits, &top)
        if not own.row.nothing < top < INFINITY:
            return False
    return True


cdef inline void emit_ids(const Tiling* own, const Draws* job, intp count) noexcept nogil:
    loops.convert[<int>Kind.I64][<int>job.out_kind](
        job.out + own.row.number * job.count * size_of(job.out_kind), own.ids, count)


cdef bint draw_tile(Draws* job, intp first, intp rows, Worker* worker) noexcept nogil:
    """False if it could not. A lone row's fault is noted."""
    cdef Tiling* own = <Tiling*>scratch_for(worker, sizeof(Tiling))
    cdef bint varied = rows > 1 and job.temperature.values
    cdef double temperature = 1 if varied else setting_of(&job.temperature, first), zero = 0
    cdef intp drawn = job.count
    own.row.values, own.row.mask, own.row.classes = &job.values, &job.mask, job.classes
    open_row(&own.row, first, job.logits, temperature if temperature else 1)
    own.tile = Tile(rows, job.classes, &own.columns[0], &own.sums[0], &own.tops[0][0], NULL)
    if varied:
        own.tile.temperatures = job.temperature.values + first
    read_tile(own, job)
    if is_scanned(job) and scan_rows(own, job):
        emit_ids(own, job, rows)
        return True
    if not categorical_loops().cumulate_tile[
            <int>own.row.kind](own.values, &own.row.law, &own.tile):
        if rows == 1:
            note_fault(job, worker, first, BAD_VALUE if own.sums[job.classes - 1] else NO_WEIGHT, 0)
        return False
    if job.filtered and temperature:
        filter_rows(own, job)
    if job.logprobs:
        keep_totals(own)
    if job.request == LIKELIEST or not temperature or not job.replace:
        drawn = draw_in_turn(own, job, job.request == LIKELIEST or not temperature)
    else:
        categorical_loops().search_tile(
            &own.tile, job.key, job.row_keys, first, 0, job.count, own.ids)
    emit_ids(own, job, rows * drawn)
    if drawn < job.count:
        if rows == 1:
            note_fault(job, worker, first, TOO_FEW, drawn)
        return False
    if job.logprobs and temperature:
        write_logprobs(own, job, job.logprobs + first * job.count)
    elif job.logprobs:
        loops.fill(<char*>(job.logprobs + first * job.count), <char*>&zero, 8, rows * job.count)
    return True


cdef inline bint is_quicker_singly(intp rows, intp classes) noexcept nogil:
    """Too few rows fill no vector, which a lone row does with its classes."""
    return rows == 1 or rows < 8 and classes >= 4 * rows


cdef void draw_tiles(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Draws* job = <Draws*>context
    cdef intp height = TILE_ROWS
    cdef intp row, rows, bands = ceil_div(job.rows, BAND_ROWS)
    cdef intp first = cut(bands, task, job.tasks) * BAND_ROWS
    cdef intp end = min(cut(bands, task + 1, job.tasks) * BAND_ROWS, job.rows)
    while height * max(job.classes, job.count) > TILE_CELLS:
        height //= 2
    while first < end and not stopped(worker, TILE_CELLS):
        rows = min(height, end - first)
        if is_quicker_singly(rows, job.classes) or not (
                share_a_law(job, first, rows) and draw_tile(job, first, rows, worker)):
            for row in range(first, first + rows):
                if not draw_tile(job, row, 1, worker):
                    return
        first += rows
