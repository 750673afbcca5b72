"""Binds a call's accumulators to their loops, and chooses how each gets its values."""

cdef enum:
    TILE_RECORD_BYTES = 16 << 10  # half of a small L1, where a run of rows then finds its record
    UNSTAGED_CELLS = 1 << 20  # between two looks for Ctrl-C
    CHECKED_CELLS = 2048  # which are still in L1 after the check for overflow
    WIDEST_HELD_ROW = 1024  # bytes; a run is read once for each piece of its rows


cdef void begin_aggregation(
    Aggregation* agg, Output* outputs, Purpose purpose, intp before, intp length, intp width
) noexcept:
    """Start with no accumulators. The walk is laid out later."""
    memset(&agg.count, 0, <char*>(agg + 1) - <char*>&agg.count)
    agg.outputs, agg.purpose = outputs, purpose
    agg.length, agg.width, agg.rows = length, width, before * length


cdef void note_needs(Needs* needs, Reduction reduction) noexcept:
    needs.has_moments |= reduction.has_moments
    needs.has_extremes |= reduction.is_extreme
    needs.placed |= reduction.is_placed
    needs.has_argmin |= reduction.name == "argmin"
    needs.has_argmax |= reduction.name == "argmax"


cdef int add_output(Aggregation* agg, Output output, cnp.dtype dtype) except -1:
    """Add an output, and return its number."""
    output.kind = kind_of(dtype)
    if output.kind == Kind.BOOL and output.read != Kind.BOOL:
        output.kind = Kind.U8
    require_conversion(output.read, output.kind)
    agg.outputs[agg.output_count] = output
    agg.divides |= output.divided
    agg.output_count += 1
    return <int>agg.output_count - 1


cdef int fill_in(Accumulator* acc) except -1:
    """What follows from the accumulator's state."""
    cdef double missing = NAN
    cdef const StateLoops* own = &segment_loops().states[<int>acc.state]
    acc.fields, acc.size = own.fields, 8
    acc.update, acc.merge = own.update, own.merge
    memcpy(acc.start, own.start, sizeof(acc.start))
    if acc.state == StateKind.SCATTERED:
        acc.fields, acc.size = 1, size_of(acc.cell)
        if acc.op != Op.ASSIGN:  # which only a scatter does, with loops of its own
            acc.apply = find_apply(acc.op, acc.cell, acc.loaded)
            acc.apply_merge = find_apply(acc.op, acc.cell, acc.cell)
        if acc.op in (Op.MIN, Op.MAX):
            memcpy(acc.start, rules_of(acc.op).identity_bits(acc.cell), acc.size)
        elif acc.op == Op.ASSIGN and is_inexact(acc.cell):
            loops.convert[<int>Kind.F64][<int>acc.cell](acc.start, &missing, 1)
    return 0


cdef int choose_loading(Accumulator* acc, const Aggregation* agg) except -1:
    cdef const Walk* walk = &agg.walk
    cdef Op scaled = Op.ADD_SCALED if acc.state == StateKind.SCATTERED else Op.NO_OP
    require_stages(walk, acc.product, acc.loaded)
    acc.loaded_in_runs = acc.loaded
    if acc.state == StateKind.WHOLE_BEST:  # runs are searched in their own width
        acc.loaded_in_runs = Kind.U8 if walk.source.kind == Kind.BOOL else walk.source.kind
    acc.unstaged = (agg.width > 1 and lies_ready(walk, acc.loaded) and not agg.weighted
                    and acc.state != StateKind.EXPS)
    if acc.unstaged and acc.product != Kind.OPAQUE:
        acc.unstaged = scales_rows(walk, scaled, acc.cell)
        if acc.unstaged:
            acc.apply = find_apply(scaled, acc.cell, acc.loaded)
    return 0


cdef inline bint is_exact(const Accumulator* acc) noexcept:
    return not (is_inexact(acc.cell) or acc.state == StateKind.WHOLE_MOMENTS) or (
        acc.state in (StateKind.BEST, StateKind.EDGE)
        or acc.state == StateKind.SCATTERED and acc.op != Op.ADD)


cdef inline bint only_sums(const Aggregation* agg, Kind cell) noexcept:
    cdef const Accumulator* acc = &agg.each[0]
    return (agg.count == 1 and acc.state == StateKind.SCATTERED and acc.op == Op.ADD
            and acc.cell == cell)


cdef void choose_tiles(Aggregation* agg, const Needs* needs) noexcept:
    """How many cells are loaded at once, and how many columns take a block before the next do."""
    cdef const Walk* walk = &agg.walk
    agg.patch_cells = STAGED if is_complex(needs.kind) else 2 * STAGED
    if needs.scanning:  # the trail takes one buffer
        agg.patch_cells = 2 * STAGED // agg.each[0].fields
    elif agg.count == 1 and (walk.loop.unstaged or agg.in_place):
        agg.patch_cells = CHECKED_CELLS if agg.each[0].checked else UNSTAGED_CELLS
    agg.tile_width = min(walk.width, TILE_RECORD_BYTES // max(agg.cell_bytes, 1) & -16)


cdef void sum_in_registers(Aggregation* agg) noexcept:
    cdef const Walk* walk = &agg.walk
    agg.in_runs, agg.each[0].update = True, segment_loops().add_rows
    agg.sums_at_once = agg.output_count == 1 and walk.loop.unstaged and (
        not agg.divides and agg.outputs.kind == walk.source.kind
        and agg.tile_width == agg.width)


cdef int bind_accumulators(Aggregation* agg, const Needs* needs, bint are_slots) except -1:
    """The walk has its arrays. No op may follow."""
    cdef Walk* walk = &agg.walk
    cdef Accumulator* acc
    cdef intp k
    agg.in_runs = agg.width == 1 and not (needs.scanning or is_complex(needs.kind))
    agg.in_place = needs.by_offsets and not (walk.decoder.gathering or walk.scale.data) and (
        is_packed(&walk.source))
    walk.unscreened = agg.width == 1 and are_slots
    agg.exact = walk.loop.unstaged = True
    for k in range(agg.output_count):
        agg.each[agg.outputs[k].acc].rules.counted |= (
            agg.outputs[k].statistic != Statistic.VALUE)
    for k in range(agg.count):
        acc = &agg.each[k]
        fill_in(acc)
        choose_loading(acc, agg)
        acc.offset, acc.rules.sparse = agg.cell_bytes, walk.decoder.count < 8 * agg.length
        agg.cell_bytes += acc.fields * acc.size
        agg.exact &= is_exact(acc)
        agg.recentres |= segment_loops().states[<int>acc.state].recentre != NULL
        walk.loop.unstaged &= acc.unstaged
        walk.unscreened &= acc.state not in (StateKind.SCATTERED, StateKind.EXPS)
        agg.in_runs &= acc.state != StateKind.SCATTERED
        agg.in_place &= acc.loaded_in_runs == walk.source.kind
    agg.in_place &= agg.exact and agg.in_runs
    choose_tiles(agg, needs)
    if needs.by_offsets and agg.width > 1 and only_sums(agg, Kind.F64) and (
            agg.tile_width * size_of(agg.each[0].loaded) <= WIDEST_HELD_ROW):
        sum_in_registers(agg)
    walk.target.size, walk.consumer = agg.cell_bytes, agg
    if not needs.by_offsets:  # by offsets the records are few, and stay in the cache
        walk.loop = grouped_planes(walk)
    walk.loop.far_source = is_source_far(walk)
    walk.loop.prefetch_distance = prefetch_distance_for(walk, &walk.loop)
    return 0
