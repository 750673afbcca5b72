"""Narrow scatters in one pass. They are scalar, so one build serves every instruction set."""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from cyops._loops.base cimport fetching
from cyops._loops.base.support cimport intp, magnitude, prefetch, prefetch_near, read_once, usually

include "pairing.pyx"

cdef enum:
    GROUP = 8  # entries in one pass of the loop
    GRID_AHEAD = 256  # entries
    ROWS_AHEAD = 256
    CELLS_AHEAD = 96

# A width is the size of a type, which makes it a constant.
cdef struct Two:
    char cells[2]
cdef struct Three:
    char cells[3]
cdef struct Four:
    char cells[4]

ctypedef fused width_t:
    Two
    Three
    Four

# The others go through the stages, which keeps the build short.
ctypedef fused direct_pair:
    PairU8
    PairU16
    PairU32
    PairU64
    PairI32
    PairI64
    PairF32
    PairF64
    PairF32F64
    PairF64F32
    PairC64
    PairC128

ctypedef fused plain_op:
    Add
    Sub
    Mul
    Div
    Min
    Max
    Assign

ctypedef fused direct_index_t:
    uint32_t
    uint64_t


cdef inline uint64_t index_at(direct_index_t* index_type, Run* run, intp i) noexcept nogil:
    return read_once(run.indices + i * run.index_step, 0, sizeof(direct_index_t))


cdef inline size_t coming_cell(direct_index_t* index_type, Run* run, intp i) noexcept nogil:
    """An address to prefetch. Its index is unchecked, so it is not formed as a pointer."""
    return <size_t>run.target + index_at(index_type, run, i + CELLS_AHEAD) * run.target_step


cdef inline intp distance_for(intp step, intp entries) noexcept nogil:
    """A column of a wide matrix would be fetched from far beyond its end, page by page."""
    return step * entries if magnitude(step) <= 4 * fetching.LINE else 0


cdef inline intp last_to_fetch(const Run* run) noexcept nogil:
    return run.count - CELLS_AHEAD - GROUP if run.far else -1


cdef inline bint apply_repeats(
    plain_op* op, direct_pair* types, direct_index_t* index_type, Run* run, intp count
) noexcept nogil:
    """Apply the next `count` updates to the cell of the next index, unless that is out of range."""
    cdef uint64_t index = index_at(index_type, run, 0)
    cdef direct_pair held
    cdef intp _
    if not usually(index < run.size):
        return False
    read(&held.cell, run.target + <intp>index * run.target_step)
    for _ in range(count):
        combine_cells(op, types, <char*>&held.cell, <char*>run.source, 1)
        run.source += run.source_step
    write(run.target + <intp>index * run.target_step, &held.cell)
    run.indices += count * run.index_step
    return True


cdef inline bint is_repeated(direct_index_t* index_type, Run* run) noexcept nogil:
    cdef uint64_t differences = 0, first = index_at(index_type, run, 0)
    cdef intp k
    if usually(first != index_at(index_type, run, GROUP - 1)):
        return False
    for k in range(1, GROUP - 1):
        differences |= first ^ index_at(index_type, run, k)
    return differences == 0


cdef inline intp apply_groups(
    plain_op* op, direct_pair* types, direct_index_t* index_type, Run* run, bint far
) noexcept nogil:
    cdef intp k, i = 0, last = last_to_fetch(run)
    cdef intp prefetch_distance = distance_for(run.source_step, fetching.ENTRIES_AHEAD)
    while i + GROUP <= run.count:
        prefetch(run.indices + <intp>fetching.ENTRIES_AHEAD * run.index_step)
        prefetch(run.source + prefetch_distance)
        if far and i <= last:
            for k in range(GROUP):
                prefetch(<void*>coming_cell(index_type, run, k))
        # In sorted input the cell stays in a register, and does not wait for its own store.
        if not (is_repeated(index_type, run) and apply_repeats(op, types, index_type, run, GROUP)):
            for k in range(GROUP):
                if not apply_repeats(op, types, index_type, run, 1):
                    return i + k
        i += GROUP
    return i


cdef intp apply_direct(
    plain_op* op, direct_pair* types, direct_index_t* index_type, const Run* given
) noexcept nogil:
    """Check and apply in one pass. Stops at an index out of range; returns how many were done."""
    cdef Run run = given[0]
    cdef intp i = 0
    if plain_op is not Div and plain_op is not Mul:  # only the light ops repay the longer code
        # Past this test the steps are constants, which saves a third of the instructions.
        if run.index_step == sizeof(direct_index_t) and run.target_step == sizeof(types.cell) and (
                not run.far):
            i = apply_groups(op, types, index_type, &run, False)
        else:
            i = apply_groups(op, types, index_type, &run, run.far)
    while i < run.count and apply_repeats(op, types, index_type, &run, 1):
        i += 1
    return i


cdef inline bint apply_pair(
    plain_op* op, direct_pair* types, direct_index_t* index_type, Run* run, intp i
) noexcept nogil:
    cdef uint64_t row = read_once(run.indices, i, sizeof(direct_index_t))
    cdef uint64_t column = read_once(run.columns, i, sizeof(direct_index_t))
    if not usually(row < run.size) or not usually(column < run.column_count):
        return False
    combine_cells(op, types, run.target + <intp>row * run.target_step
                  + <intp>column * run.column_step, <char*>run.source, 1)
    run.source += run.source_step
    return True


cdef intp apply_grid(
    plain_op* op, direct_pair* types, direct_index_t* index_type, const Run* given
) noexcept nogil:
    """The same for two indices. Fetching them overlaps the target's misses; decoding would not."""
    cdef Run run = given[0]
    cdef uint64_t column
    cdef intp k, i = 0, size = sizeof(direct_index_t), last = last_to_fetch(&run)
    run.index_step = size
    while i + GROUP <= run.count:
        prefetch_near(run.indices + (i + GRID_AHEAD) * size)
        prefetch_near(run.columns + (i + GRID_AHEAD) * size)
        prefetch_near(run.source + GRID_AHEAD * run.source_step)
        if i <= last:
            for k in range(GROUP):
                column = read_once(run.columns, i + k + CELLS_AHEAD, size)
                prefetch(<void*>(coming_cell(index_type, &run, i + k) + column * run.column_step))
        for k in range(GROUP):
            if not apply_pair(op, types, index_type, &run, i + k):
                return i + k
        i += GROUP
    while i < run.count and apply_pair(op, types, index_type, &run, i):
        i += 1
    return i


cdef intp add_short_rows(
    scalable_pair* types, width_t* width, direct_index_t* index_type, const Run* given
) noexcept nogil:
    """The same for sums of points and vectors."""
    cdef Run run = given[0]
    cdef uint64_t index
    cdef size_t cell
    cdef intp i, last = last_to_fetch(&run)
    for i in range(run.count):
        prefetch(run.indices + ROWS_AHEAD * run.index_step)
        prefetch(run.source + ROWS_AHEAD * run.source_step)
        if i <= last:
            cell = coming_cell(index_type, &run, 0)
            prefetch(<void*>cell)
            prefetch(<void*>(cell + sizeof(width_t) * sizeof(types.cell) - 1))
        index = index_at(index_type, &run, 0)
        if not usually(index < run.size):
            return i
        combine_piece(<Add*>NULL, types, run.target + <intp>index * run.target_step,
                      <char*>run.source, 0, sizeof(width_t))
        run.indices += run.index_step
        run.source += run.source_step
    return run.count


cdef inline void enter_rows(scalable_pair* types, width_t* width, int cell, int update) noexcept:
    cdef direct_loop* entry = direct_loops.row_sums[sizeof(width_t)][cell][update]
    entry[0] = <direct_loop>add_short_rows[scalable_pair, width_t, uint32_t]
    entry[1] = <direct_loop>add_short_rows[scalable_pair, width_t, uint64_t]


cdef inline void enter(op_t* op, pair_t* types, int code, int cell, int update) noexcept:
    # This pair replaces any unsigned one that was entered for its kinds.
    memset(direct_loops.flat[code][cell][update], 0, 2 * sizeof(direct_loop))
    memset(direct_loops.grid[code][cell][update], 0, 2 * sizeof(direct_loop))
    if op_t in plain_op and pair_t in direct_pair:
        direct_loops.flat[code][cell][update][0] = (
            <direct_loop>apply_direct[op_t, pair_t, uint32_t])
        direct_loops.flat[code][cell][update][1] = (
            <direct_loop>apply_direct[op_t, pair_t, uint64_t])
    if (op_t is Add or op_t is Min or op_t is Max or op_t is Assign) and pair_t in common_pair:
        direct_loops.grid[code][cell][update][0] = (
            <direct_loop>apply_grid[op_t, pair_t, uint32_t])
        direct_loops.grid[code][cell][update][1] = (
            <direct_loop>apply_grid[op_t, pair_t, uint64_t])
    if op_t is Add and pair_t in scalable_pair:
        enter_rows(types, <Two*>NULL, cell, update)
        enter_rows(types, <Three*>NULL, cell, update)
        enter_rows(types, <Four*>NULL, cell, update)


enter_all()
