"""Binds a call's tracks to their loops, and chooses how each gets its values."""
cimport numpy as cnp
from libc.math cimport NAN
from libc.string cimport memcpy, memset

from cyops._core.base.cyops_pool cimport tuning
from cyops._core.base.dtypes cimport (
    is_complex,
    is_inexact,
    kind_of,
    require_conversion,
    size_of,
)
from cyops._core.base.walking cimport is_packed
from cyops._core.scatter.ops cimport rules_of
from cyops._core.scatter.planning cimport (
    find_apply,
    find_far_source,
    group_planes,
    lies_ready,
    require_stages,
    scales_rows,
    source_lead,
)
from cyops._core.scatter.stages cimport STAGED, Plan
from cyops._core.segment.tracks cimport Track
from cyops._loops.base cimport table
from cyops._loops.base.table cimport Kind, Op, loops
from cyops._loops.segment cimport table as states
from cyops._loops.segment.table cimport StateLoops, segment_loops

cnp.import_array()

cdef enum:
    TILE_RECORD_BYTES = 16 << 10  # half of a small L1, where a run of rows then finds its record
    UNSTAGED_CELLS = 1 << 20  # between two looks for Ctrl-C
    WIDEST_HELD_ROW = 1024  # bytes; a run is read once for each piece of its rows


cdef void begin_tracks(
    Tracks* tracks, Output* outputs, Purpose purpose, intp before, intp length, intp width
) noexcept:
    """With none yet. The plan is left for later."""
    memset(&tracks.count, 0, <char*>(tracks + 1) - <char*>&tracks.count)
    tracks.outputs, tracks.purpose = outputs, purpose
    tracks.length, tracks.width, tracks.rows = length, width, before * length


cdef void note_needs(Needs* needs, Reduction reduction) noexcept:
    needs.has_moments |= reduction.has_moments
    needs.has_extremes |= reduction.is_extreme
    needs.placed |= reduction.is_placed


cdef int add_output(Tracks* tracks, Output output, cnp.dtype dtype) except -1:
    """Returns its number."""
    output.kind = kind_of(dtype)
    if output.kind == table.BOOL and output.read != table.BOOL:
        output.kind = table.U8
    require_conversion(output.read, output.kind)
    tracks.outputs[tracks.output_count] = output
    tracks.divides |= output.divided
    tracks.output_count += 1
    return <int>tracks.output_count - 1


cdef int fill_in(Track* track) except -1:
    """What follows from the track's state."""
    cdef double missing = NAN
    cdef const StateLoops* own = &segment_loops.states[<int>track.state]
    track.fields, track.size = own.fields, 8
    track.update, track.merge = own.update, own.merge
    memcpy(track.start, own.start, sizeof(track.start))
    if track.state == states.SCATTERED:
        track.fields, track.size = 1, size_of(track.cell)
        if track.op != table.ASSIGN:  # which only a scatter does, with loops of its own
            track.apply = find_apply(track.op, track.cell, track.loaded)
            track.apply_merge = find_apply(track.op, track.cell, track.cell)
        if track.op in (table.MIN, table.MAX):
            memcpy(track.start, rules_of(track.op).identity_bits(track.cell), track.size)
        elif track.op == table.ASSIGN and is_inexact(track.cell):
            loops.convert[<int>table.F64][<int>track.cell](track.start, &missing, 1)
    return 0


cdef int choose_loading(Track* track, const Tracks* tracks) except -1:
    cdef const Plan* plan = &tracks.plan
    cdef Op scaled = table.ADD_SCALED if track.state == states.SCATTERED else table.NO_OP
    require_stages(plan, track.product, track.loaded)
    track.loaded_in_runs = track.loaded
    if track.state == states.WHOLE_BEST:  # runs are searched in their own width
        track.loaded_in_runs = table.U8 if plan.source.kind == table.BOOL else plan.source.kind
    track.unstaged = (tracks.width > 1 and lies_ready(plan, track.loaded) and not tracks.weighted
                      and track.state != states.EXPS)
    if track.unstaged and track.product != table.OPAQUE:
        track.unstaged = scales_rows(plan, scaled, track.cell)
        if track.unstaged:
            track.apply = find_apply(scaled, track.cell, track.loaded)
    return 0


cdef inline bint is_exact(const Track* track) noexcept:
    return not (is_inexact(track.cell) or track.state == states.WHOLE_MOMENTS) or (
        track.state in (states.BEST, states.EDGE)
        or track.state == states.SCATTERED and track.op != table.ADD)


cdef inline bint only_sums(const Tracks* tracks, Kind cell) noexcept:
    cdef const Track* track = &tracks.each[0]
    return (tracks.count == 1 and track.state == states.SCATTERED and track.op == table.ADD
            and track.cell == cell)


cdef void choose_tiles(Tracks* tracks, const Needs* needs) noexcept:
    """How many cells are loaded at once, and how many columns take a block before the next do."""
    cdef const Plan* plan = &tracks.plan
    tracks.patch_cells = STAGED if is_complex(needs.kind) else 2 * STAGED
    if needs.scanning:  # the trail takes one buffer
        tracks.patch_cells = 2 * STAGED // tracks.each[0].fields
    elif tracks.count == 1 and (plan.unstaged or tracks.in_place):
        tracks.patch_cells = UNSTAGED_CELLS
    tracks.tile_width = min(plan.width, TILE_RECORD_BYTES // max(tracks.cell_bytes, 1) & -16)


cdef void sum_in_registers(Tracks* tracks) noexcept:
    cdef const Plan* plan = &tracks.plan
    tracks.in_runs, tracks.each[0].update = True, segment_loops.add_rows
    tracks.sums_at_once = tracks.output_count == 1 and plan.unstaged and (
        not tracks.divides and tracks.outputs.kind == plan.source.kind
        and tracks.tile_width == tracks.width)


cdef int bind_tracks(Tracks* tracks, const Needs* needs, bint are_slots) except -1:
    """The plan has its arrays. No op may follow."""
    cdef Plan* plan = &tracks.plan
    cdef Track* track
    cdef intp k
    tracks.in_runs = tracks.width == 1 and not (needs.scanning or is_complex(needs.kind))
    tracks.in_place = needs.by_offsets and not (plan.decoder.gathering or plan.scale.data) and (
        is_packed(&plan.source))
    plan.unscreened = tracks.width == 1 and are_slots
    tracks.exact = plan.unstaged = True
    for k in range(tracks.output_count):
        tracks.each[tracks.outputs[k].track].rules.counted |= (
            tracks.outputs[k].statistic != states.VALUE)
    for k in range(tracks.count):
        track = &tracks.each[k]
        fill_in(track)
        choose_loading(track, tracks)
        track.offset, track.rules.sparse = tracks.cell_bytes, plan.decoder.count < 8 * tracks.length
        tracks.cell_bytes += track.fields * track.size
        tracks.exact &= is_exact(track)
        tracks.recentres |= segment_loops.states[<int>track.state].recentre != NULL
        plan.unstaged &= track.unstaged
        plan.unscreened &= track.state not in (states.SCATTERED, states.EXPS)
        tracks.in_runs &= track.state != states.SCATTERED
        tracks.in_place &= track.loaded_in_runs == plan.source.kind
    tracks.in_place &= tracks.exact and tracks.in_runs
    choose_tiles(tracks, needs)
    if needs.by_offsets and tracks.width > 1 and only_sums(tracks, table.F64) and (
            tracks.tile_width * size_of(tracks.each[0].loaded) <= WIDEST_HELD_ROW):
        sum_in_registers(tracks)
    plan.target.size, plan.consumer = tracks.cell_bytes, tracks
    plan.far = False  # by offsets, the records are few
    if not needs.by_offsets:
        group_planes(plan)
    find_far_source(plan)
    plan.lead = source_lead(plan)
    return 0
