"""Reads a row of logits or probabilities by blocks, and sums the weights of each block."""

cdef enum:
    FLAG_WORDS = BLOCK // 4


cdef inline intp block_size(const Row* row, intp block) noexcept nogil:
    return min(<intp>CLASS_BLOCK, row.classes - block * CLASS_BLOCK)


cdef inline const char* read_class_block(const Row* row, intp block, double* buffer) noexcept nogil:
    return read_values(row, block * CLASS_BLOCK, block_size(row, block), buffer)


cdef inline double log_weight(double logit, double top, double temperature) noexcept nogil:
    """Halved first, so that the difference cannot overflow."""
    return 2 * ((0.5 * logit - 0.5 * top) / temperature)


cdef Kind reading_kind(Kind stored, double temperature) noexcept nogil:
    """float32 where it holds the values, and their differences over the temperature."""
    cdef bint fits = stored == Kind.F32 or size_of(stored) <= 2
    return Kind.F32 if fits and 1e-30 <= temperature <= 1e30 else Kind.F64


cdef const char* masked(
    const Mask* mask, intp row, intp first, intp count, const char* values, Kind kind,
    double nothing, void* out
) noexcept nogil:
    """Up to BLOCK values. Bits do not pass a row's end, and start a word unless there is one."""
    cdef uint32_t[FLAG_WORDS] buffer
    cdef uint32_t word
    cdef intp per_flag = 32 if mask.packed else 1
    cdef const char* flags = read_block(
        &mask.flags, 0, row * mask.row_length + (first >> 5 if mask.packed else first),
        ceil_div(count, per_flag), mask.flags.kind, buffer)
    if mask.packed and first % 32:
        word = (<const uint32_t*>flags)[0] >> first % 32
        flags = <char*>&word
    categorical_loops().mask[<int>kind][<int>mask.packed](out, values, count, flags, nothing)
    return <char*>out


cdef void open_row(Row* row, intp number, bint logits, double temperature) noexcept nogil:
    row.number, row.nothing = number, -INFINITY if logits else 0
    # Probabilities stay as they are when they can, which keeps their sums exact.
    row.take_logs = not logits and temperature != 1
    row.kind = Kind.F64 if row.take_logs else reading_kind(row.values.kind, temperature)
    row.shrink = 2.0 ** -64 if temperature > 1e300 else 1  # or temperature * noise would overflow
    row.law = Law(logits or row.take_logs, max(temperature * row.shrink, 1e-307), -INFINITY)
    row.summed = False


cdef const char* read_values(const Row* row, intp first, intp count, double* buffer) noexcept nogil:
    cdef const char* values = read_block(
        row.values, 0, row.number * row.classes + first, count, row.kind, buffer)
    cdef intp i
    if row.mask.flags.data:
        values = masked(row.mask, row.number, first, count, values, row.kind, row.nothing, buffer)
    if not row.take_logs and row.shrink == 1:
        return values
    if values != <char*>buffer:
        for i in range(count):
            buffer[i] = (<const double*>values)[i]
    if row.take_logs:
        loops.log(buffer, count)
    if row.shrink != 1:
        for i in range(count):
            buffer[i] *= row.shrink
    return <char*>buffer


cdef double value_of(const Row* row, intp position) noexcept nogil:
    cdef double buffer
    return item_at(read_values(row, position, 1, &buffer), row.kind, 0)


cdef double weight_of(const Row* row, double value, double top) noexcept nogil:
    cdef double weight
    categorical_loops().weigh[<int>Kind.F64](&value, 1, &row.law, top, &weight)
    return weight


cdef void sum_some_blocks(void* context, intp part, Worker* worker) noexcept nogil:
    cdef Row* row = <Row*>context
    cdef double[CLASS_BLOCK + 8] storage
    cdef double* buffer = <double*>(<char*>storage + -<size_t>storage % LINE)
    cdef int kind = row.kind
    cdef block_sum_loop loop = categorical_loops().bound_block[
        kind] if row.rough else categorical_loops().sum_block[kind]
    cdef intp b
    for b in range(cut(row.blocks, part, row.threads), cut(row.blocks, part + 1, row.threads)):
        if row.summed and row.tops[b] < row.law.floor:
            row.masses[b] = 0
            continue
        row.masses[b] = loop(
            read_class_block(row, b, buffer), block_size(row, b), &row.law, &row.tops[b])
        if stopped(worker, CLASS_BLOCK):
            return


cdef void sum_blocks(Row* row, Worker* worker, bint rough=False) noexcept nogil:
    """Sum each block on the scale of its own top, in one pass, then bring all to one scale."""
    cdef intp b
    row.rough = rough
    if row.blocks == 1 and row.threads == 1:
        sum_some_blocks(row, 0, worker)
        row.top, row.total = row.tops[0], row.masses[0]
        row.summed = True
        return
    spread(sum_some_blocks, row, row.threads, row.threads, worker)
    row.summed, row.top, row.total = True, -INFINITY, 0
    if stopped(worker, 0):
        return
    for b in range(row.blocks):
        row.top = max(row.top, row.tops[b])
    categorical_loops().weigh[
        <int>Kind.F64](row.tops, row.blocks, &row.law, row.top, row.cumulative)
    for b in range(row.blocks):
        if row.masses[b] != 0:
            if not row.law.logits:
                row.cumulative[b] /= weight_of(row, row.tops[b], row.tops[b])
            row.total += row.masses[b] * row.cumulative[b]
        row.cumulative[b] = row.total


cdef double fraction_of_bound(const Row* row, intp block) noexcept nogil:
    """A block's true mass, over its bound."""
    cdef double[CLASS_BLOCK] buffer
    cdef double top
    return categorical_loops().sum_block[<int>row.kind](
        read_class_block(row, block, buffer), block_size(row, block), &row.law, &top
    ) / row.masses[block]


cdef intp weigh_block(const Row* row, intp block, double top, double* weights) noexcept nogil:
    cdef double[CLASS_BLOCK] buffer
    cdef intp count = block_size(row, block)
    categorical_loops().weigh[
        <int>row.kind](read_class_block(row, block, buffer), count, &row.law, top, weights)
    return count


cdef intp first_largest(Row* row, Worker* worker) noexcept nogil:
    """No block is summed, so the row's total only says whether it can be drawn from."""
    cdef double* buffer = <double*>scratch_for(worker, TILE_CELLS * sizeof(double))
    cdef intp count, place, best = 0, first = 0, most = BLOCK if row.mask.flags.data else TILE_CELLS
    cdef double top = row.nothing
    row.top = top
    while first < row.classes:
        count = min(row.classes - first, most)
        place = categorical_loops().find_top[<int>row.kind](
            read_values(row, first, count, buffer), count, row.law.logits, &top)
        if top > row.top:
            row.top, best = top, first + place
        first += count
        if stopped(worker, count):
            break
    row.total = NAN if row.top == INFINITY else <double>(row.top > row.nothing)
    return best


cdef void read_chosen(const Row* row, const int64_t* ids, intp count, double* out) noexcept nogil:
    """The values of up to BLOCK classes."""
    cdef double[BLOCK] buffer
    cdef const char* values = NULL
    cdef intp i, start = row.number * row.classes
    cdef Rows rows
    if not (row.mask.flags.data or row.take_logs) and row.shrink == 1 and is_linear(
            &row.values.entries, start, row.classes):
        rows = Rows(row.values.data + offset_of(&row.values.entries, start), <const intp*>ids,
                    row.values.entries.strides[row.values.entries.ndim - 1], 0)
        loops.collect[row.values.size](<char*>buffer, &rows, count, 1, 0)
        loops.convert[<int>row.values.kind][<int>Kind.F64](out, buffer, count)
        return
    if row.classes <= min(16 * count, <intp>CLASS_BLOCK):  # many draws read it 2 to 6 times as fast
        values = read_values(row, 0, row.classes, buffer)
    for i in range(count):
        out[i] = item_at(values, row.kind, ids[i]) if values else value_of(row, ids[i])


cdef void log_chances(const Row* row, const int64_t* ids, intp count, double* out) noexcept nogil:
    cdef double top = row.top, total = row.total
    cdef intp i
    for i in range(ceil_div(count, BLOCK)):
        read_chosen(row, ids + i * BLOCK, min(count - i * BLOCK, <intp>BLOCK), out + i * BLOCK)
    if not row.law.logits:
        loops.log(out, count)
        top, total = log_double(top), total / weight_of(row, top, top)
    total = log_double(total)
    for i in range(count):
        out[i] = log_weight(out[i], top, row.law.temperature) - total
