"""Chooses how to draw from a batch of rows, shares the work out, and draws."""
cimport numpy as cnp
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from cyops._core.base.arguments cimport scratch
from cyops._core.base.cyops_pool cimport (
    BY_ALIAS,
    BY_REJECTION,
    BY_SEARCH,
    BY_TILES,
    Turn,
    cut,
    note,
    room_for,
    run,
    spread,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.dtypes cimport size_of
from cyops._core.categorical.distinct cimport draw_distinct, room_per_thread
from cyops._core.categorical.draws cimport (
    ALIAS,
    BAD_VALUE,
    DISTINCT,
    FEW_DRAWS,
    INDEPENDENT,
    LIKELIEST,
    NO_WEIGHT,
    SEARCH,
    STRATIFIED,
    SYSTEMATIC,
    TILES,
    TOO_FEW,
    Draws,
    Fault,
    note_fault,
    setting_of,
)
from cyops._core.categorical.filters cimport Sieve, apply_filters, raise_floor
from cyops._core.categorical.ranking cimport Item
from cyops._core.categorical.resampling cimport Resampling, resample
from cyops._core.categorical.rows cimport (
    Row,
    first_largest,
    log_chances,
    open_row,
    share_of_bound,
    survey,
    value_of,
    weigh_block,
)
from cyops._core.categorical.tiles cimport draw_tiles, tile_cost
from cyops._core.rng.alias cimport build_alias
from cyops._loops.base cimport table
from cyops._loops.base.elementary cimport log_double
from cyops._loops.base.support cimport bit_length, ceil_div, intp
from cyops._loops.base.table cimport BLOCK, CLASS_BLOCK, Strata, loops, next_word
from cyops._loops.base.xoroshiro cimport Stream, row_stream, substream, unit_interval

cnp.import_array()

cdef enum:
    ALIAS_DRAWS = 2048  # that share a stream
    BLOCKS_PER_DRAW = 32  # from here on, a rough survey saves more than its rejections cost
    MOST_TRIES = 1024  # so many rejections in a row have a chance below 2**-95

cdef struct Weighed:
    intp block, size
    double weights[CLASS_BLOCK]

cdef struct RowDraws:
    Draws* job
    Row row
    intp number
    Stream key
    uint64_t* columns
    int bits


cdef void emit(const void* context, intp first, const int64_t* ids, intp count) noexcept nogil:
    cdef const RowDraws* draws = <const RowDraws*>context
    cdef const Draws* job = draws.job
    cdef intp at = draws.number * job.count + first
    loops.convert[<int>table.I64][<int>job.out_kind](
        job.out + at * size_of(job.out_kind), ids, count)
    if job.logprobs and setting_of(&job.temperature, draws.number):
        log_chances(&draws.row, ids, count, job.logprobs + at)
    elif job.logprobs:
        memset(job.logprobs + at, 0, count * sizeof(double))


cdef intp draw_block(const Row* row, Stream* stream) noexcept nogil:
    """The first block whose running sum exceeds a random goal. It cannot be one without weight."""
    cdef intp half, first = 0, count = row.blocks
    cdef double goal = unit_interval(next_word(stream)) * row.cumulative[count - 1]
    while count > 1:
        half = count // 2
        first += half if row.cumulative[first + half - 1] <= goal else 0
        count -= half
    return first


cdef intp draw_block_by_rejection(const Row* row, Stream* stream) noexcept nogil:
    """Draw by the bounds, and keep a block with the chance that makes up for its bound's excess."""
    cdef intp block = 0, weighed = -1
    cdef double share = 0
    for _ in range(MOST_TRIES):
        block = draw_block(row, stream)
        if block != weighed:
            share, weighed = share_of_bound(row, block), block
        if unit_interval(next_word(stream)) < share:
            break
    return block


cdef inline int64_t search_one(const Row* row, Stream* stream, Weighed* last) noexcept nogil:
    """One uniform picks a block and another a class in it, so rare classes keep all 53 bits."""
    cdef intp block = 0
    note(BY_REJECTION if row.rough and row.blocks > 1 else BY_SEARCH)
    if row.blocks > 1:
        block = draw_block_by_rejection(row, stream) if row.rough else draw_block(row, stream)
    if block != last.block:
        last.size, last.block = weigh_block(row, block, row.tops[block], last.weights), block
    return block * CLASS_BLOCK + loops.pick(
        last.weights, last.size, unit_interval(next_word(stream)))


cdef void search_chunk(void* context, intp chunk, Turn* turn) noexcept nogil:
    cdef RowDraws* draws = <RowDraws*>context
    cdef Stream stream = substream(draws.key, chunk) if chunk else draws.key
    cdef Weighed last
    cdef int64_t[FEW_DRAWS] ids
    cdef intp i, count = min(<intp>FEW_DRAWS, draws.job.count - chunk * FEW_DRAWS)
    last.block = -1
    for i in range(count):
        ids[i] = search_one(&draws.row, &stream, &last)
    emit(draws, chunk * FEW_DRAWS, ids, count)
    stopped(turn, count * last.size)


cdef void draw_by_search(RowDraws* draws, Turn* turn) noexcept nogil:
    cdef Row* row = &draws.row
    cdef double total = row.total
    if draws.job.bounds_serve and row.law.logits and row.law.floor == -INFINITY and not row.rough:
        survey(row, turn, True)  # the log-probabilities needed the total, but must change no draw
        row.total = total
    spread(search_chunk, draws, ceil_div(draws.job.count, FEW_DRAWS), row.threads, turn)


cdef void draw_from_nucleus(
    RowDraws* draws, double top_p, double min_p, Sieve* sieves, Turn* turn
) noexcept nogil:
    """One draw under top_p, by rejection. Each miss rules out all the classes no likelier."""
    cdef Row* row = &draws.row
    cdef double value, goal = top_p * row.total, floor = row.law.floor
    cdef Weighed last
    cdef int64_t drawn
    apply_filters(row, INFINITY, 1, min_p, sieves, turn)
    while True:
        last.block = -1
        drawn = search_one(row, &draws.key, &last)
        value = value_of(row, drawn)
        if not value < row.top:
            break
        raise_floor(row, nextafter(value, INFINITY))
        survey(row, turn)
        if not row.total >= goal or stopped(turn, CLASS_BLOCK):
            break
    if draws.job.logprobs:  # only these need the whole nucleus
        row.law.floor = floor
        survey(row, turn)
        apply_filters(row, INFINITY, top_p, min_p, sieves, turn)
    emit(draws, 0, &drawn, 1)


cdef void weigh_part(void* context, intp part, Turn* turn) noexcept nogil:
    cdef RowDraws* draws = <RowDraws*>context
    cdef const Row* row = &draws.row
    cdef intp b
    for b in range(cut(row.blocks, part, row.threads), cut(row.blocks, part + 1, row.threads)):
        if stopped(turn, weigh_block(row, b, row.top, <double*>draws.columns + b * CLASS_BLOCK)):
            return


cdef void alias_part(void* context, intp part, Turn* turn) noexcept nogil:
    cdef RowDraws* draws = <RowDraws*>context
    cdef uint64_t* words = <uint64_t*>room_for(turn, 2 * ALIAS_DRAWS * sizeof(uint64_t))
    cdef int64_t* ids = <int64_t*>words + <intp>ALIAS_DRAWS
    cdef intp chunk, count, chunks = ceil_div(draws.job.count, ALIAS_DRAWS)
    cdef int parts = draws.row.threads
    for chunk in range(cut(chunks, part, parts), cut(chunks, part + 1, parts)):
        count = min(<intp>ALIAS_DRAWS, draws.job.count - chunk * ALIAS_DRAWS)
        loops.words(substream(draws.key, chunk), words, count)
        loops.alias_draws(draws.columns, draws.bits, words, ids, count)
        emit(draws, chunk * ALIAS_DRAWS, ids, count)
        if stopped(turn, count):
            return


cdef void draw_by_alias(RowDraws* draws, char* workspace, Turn* turn) noexcept nogil:
    cdef int threads = draws.row.threads
    note(BY_ALIAS)
    draws.bits, draws.columns = bit_length(draws.row.classes - 1), <uint64_t*>workspace
    spread(weigh_part, draws, threads, threads, turn)
    if not stopped(turn, 0):
        build_alias(<double*>draws.columns, draws.row.classes, draws.bits, draws.columns,
                    <intp*>draws.columns + (<intp>1 << draws.bits), turn)
    spread(alias_part, draws, threads, threads, turn)


cdef intp draw_without_replacement(RowDraws* draws, Item* items, Turn* turn) noexcept nogil:
    cdef int64_t[BLOCK] ids
    cdef intp i, n, done = 0
    cdef intp count = draw_distinct(
        draws.row, NULL if draws.job.method == LIKELIEST else &draws.key, draws.job.count, items,
        turn)
    while done < count and not stopped(turn, 0):
        n = min(<intp>BLOCK, count - done)
        for i in range(n):
            ids[i] = items[done + i].payload
        emit(draws, done, ids, n)
        done += n
    return count


cdef void draw_by_strata(RowDraws* draws, Turn* turn) noexcept nogil:
    cdef Strata strata = Strata(draws.job.method == SYSTEMATIC, 0, draws.key)
    strata.uniform = unit_interval(next_word(&draws.key))
    cdef Resampling job = Resampling(&draws.row, draws.job.count, strata, emit, draws)
    resample(&job, turn)


cdef intp draw_greedily(RowDraws* draws, int64_t best, Turn* turn) noexcept nogil:
    cdef intp i, count = draws.job.count if draws.job.replace else 1
    for i in range(count):
        emit(draws, i, &best, 1)
        if stopped(turn, 1):
            break
    return count


cdef bint draw_row(RowDraws* draws, char* workspace, Turn* turn) noexcept nogil:
    cdef Draws* job = draws.job
    cdef Row* row = &draws.row
    cdef intp number = draws.number, drawn = job.count, best = 0
    cdef double temperature = setting_of(&job.temperature, number)
    cdef double top_k = setting_of(&job.top_k, number)
    cdef double top_p = setting_of(&job.top_p, number), min_p = setting_of(&job.min_p, number)
    cdef bint needs_total = job.logprobs or top_p < 1 and top_k >= job.classes
    open_row(row, number, job.logits, temperature if temperature else 1)
    if temperature:
        survey(row, turn, job.bounds_serve and row.law.logits and not needs_total)
    else:
        best = first_largest(row, turn)
    if not row.total > 0:
        note_fault(job, turn, number, BAD_VALUE if row.total else NO_WEIGHT, 0)
        return False
    if job.log_totals:
        job.log_totals[number] = row.top + log_double(row.total)
    if job.count == 0:
        return True
    draws.key = row_stream(job.key, job.row_keys, number)
    cdef bint rejecting = top_p < 1 and job.count == 1 and job.method == SEARCH
    cdef Sieve* sieves = <Sieve*>(workspace + job.sieve_offset)
    if temperature and job.filtered:
        apply_filters(
            row, top_k, 1 if rejecting else top_p, 0 if rejecting else min_p, sieves, turn)
    if not temperature:
        drawn = draw_greedily(draws, best, turn)
    elif rejecting:
        draw_from_nucleus(draws, top_p, min_p, sieves, turn)
    elif job.method == SYSTEMATIC or job.method == STRATIFIED:
        draw_by_strata(draws, turn)
    elif job.method == DISTINCT or job.method == LIKELIEST:
        drawn = draw_without_replacement(draws, <Item*>(workspace + job.method_offset), turn)
    elif job.method == ALIAS:
        draw_by_alias(draws, workspace + job.method_offset, turn)
    else:
        draw_by_search(draws, turn)
    if drawn < job.count:
        note_fault(job, turn, number, TOO_FEW, drawn)
    return drawn == job.count and not stopped(turn, 0)


cdef void prepare_rows(RowDraws* draws, Draws* job, char* workspace) noexcept nogil:
    cdef Row* row = &draws.row
    draws.job, row.values, row.mask, row.threads = job, &job.values, &job.mask, job.row_threads
    row.classes, row.blocks = job.classes, ceil_div(job.classes, CLASS_BLOCK)
    row.tops = <double*>workspace
    row.masses, row.cumulative = row.tops + row.blocks, row.tops + 2 * row.blocks


cdef void draw_some_rows(void* context, intp task, Turn* turn) noexcept nogil:
    cdef RowDraws draws
    cdef Draws* job = <Draws*>context
    cdef char* workspace = job.workspace + turn.thread * job.workspace_step
    cdef intp number
    prepare_rows(&draws, job, workspace)
    for number in range(cut(job.rows, task, job.tasks), cut(job.rows, task + 1, job.tasks)):
        draws.number = number
        if not draw_row(&draws, workspace, turn):
            return


cdef Fault draw_lone_row(Draws* job, char* workspace, Turn* turn) noexcept nogil:
    """For a job of one row that is this thread's own. A fault in row 1 is none."""
    cdef RowDraws draws
    choose_method(job)
    draws.number, job.faults[turn.thread].row, job.tasks = 0, 1, 1
    if job.method == TILES:
        draw_tiles(job, 0, turn)
    else:
        prepare_rows(&draws, job, workspace)
        draw_row(&draws, workspace, turn)
    return job.faults[turn.thread]


cdef double choose_method(Draws* job) noexcept nogil:
    """By one row's shape, so that the batch cannot change its draws. Returns a row's cost in ns."""
    cdef double reading = (2.0 if job.filtered else 0.4) * job.classes + 100
    cdef double searching = job.count * (400 if job.classes > CLASS_BLOCK else 70 + job.classes / 8)
    cdef double column = 5 if job.classes > CLASS_BLOCK else 9
    cdef double tabling = 200 + column * (<intp>1 << bit_length(job.classes - 1)) + 2.0 * job.count
    cdef bint free = tuning.strategy not in (BY_SEARCH, BY_REJECTION, BY_ALIAS)
    cdef double tiling = tile_cost(job) if free and tuning.direct else 0
    job.method, job.bounds_serve = job.wish, job.wish == INDEPENDENT
    if tiling and (tiling < reading + tabling or job.wish == LIKELIEST or not job.replace):
        job.method = TILES
        return tiling
    if job.wish == LIKELIEST:
        return reading + 25.0 * job.count
    if job.wish != INDEPENDENT:
        return reading + 3.0 * job.classes + 2.0 * job.count
    if not job.replace and job.count > 1:
        job.method = DISTINCT
        return reading + job.classes + 100.0 * job.count
    if tuning.strategy == BY_ALIAS or free and tabling < searching:
        job.method = ALIAS
        return reading + tabling
    job.method = SEARCH
    job.bounds_serve = (job.count <= job.classes // (BLOCKS_PER_DRAW * CLASS_BLOCK)
                        or tuning.strategy == BY_REJECTION)
    return reading + searching


cdef intp lay_out_workspace(Draws* job) noexcept:
    """Returns the bytes that one thread needs."""
    cdef intp size = 3 * sizeof(double) * ceil_div(job.classes, CLASS_BLOCK)
    job.sieve_offset = size
    if job.filtered:
        size += job.row_threads * sizeof(Sieve)
    job.method_offset = size
    if job.method == ALIAS:
        size += <intp>16 << bit_length(job.classes - 1)
    elif job.method == DISTINCT or job.method == LIKELIEST:
        size += (job.row_threads * sizeof(Item)
                 * room_per_thread(job.classes, job.count, job.row_threads))
    return size + 128  # two threads must not share a cache line


cdef intp workspace_for_any(Draws* job) noexcept:
    """For rows of up to the job's classes, each with the method that suits it."""
    job.classes = max(job.classes, 1)
    choose_method(job)
    cdef intp tabled = min(job.classes, 80 * min(job.count, job.classes))  # no more repay a table
    # Whatever method the longest row takes, a shorter one may take a table.
    return lay_out_workspace(job) + (0 if job.method == ALIAS else <intp>16 << bit_length(tabled))


cdef Fault draw_rows(Draws* job) except *:
    """Returns the fault of the first row that has one, or a row past the last."""
    cdef double row_cost = choose_method(job), cost = row_cost * job.rows
    cdef int thread, threads = threads_for(cost)
    cdef cnp.ndarray workspace
    # Threads take whole rows, unless there are too few to go round and each is long.
    job.row_threads = threads_for(row_cost) if job.classes > CLASS_BLOCK or job.count > BLOCK else 1
    if job.rows >= 4 * threads or job.rows % threads == 0 or job.row_threads < job.rows:
        job.row_threads = 1
    threads = <int>min(threads, job.rows) if job.row_threads == 1 else 1
    job.tasks = min(job.rows, 8 * threads) if threads > 1 else 1
    for thread in range(threads):
        job.faults[thread].row = job.rows
    if job.method == TILES:
        note(BY_TILES)
        run(draw_tiles, job, job.tasks, threads, cost)
    else:
        job.workspace_step = lay_out_workspace(job)
        workspace = scratch(threads * job.workspace_step, False)
        job.workspace = workspace.data
        run(draw_some_rows, job, job.tasks, threads, cost if job.row_threads == 1 else INFINITY)
    cdef Fault first = job.faults[0]
    for thread in range(1, threads):
        first = job.faults[thread] if job.faults[thread].row < first.row else first
    return first
