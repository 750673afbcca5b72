"""Draws without replacement: the classes with the largest logit + Gumbel noise, in order.

This is the method of Efraimidis and Spirakis (2006), in logarithms so that no class underflows.
Without the noise, the same race finds the likeliest classes.
"""
from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport uint64_t
from libc.string cimport memmove

from cyops._core.base.cyops_pool cimport MAX_THREADS, Turn, cut, room_for, spread, stopped
from cyops._core.categorical.ranking cimport Item, move_best_first, sort_items
from cyops._core.categorical.rows cimport Row, block_size, item_at, read_class_block
from cyops._loops.base cimport table
from cyops._loops.base.elementary cimport log_double
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport CLASS_BLOCK, Kind, loops
from cyops._loops.base.xoroshiro cimport Stream, substream

cdef enum:
    BLOCKS_PER_STREAM = 4  # enough words to repay the seeding of the lanes

cdef struct Race:
    const Row* row
    const Stream* key  # NULL for no noise
    intp wanted
    double cutoff
    Item* items
    intp room
    intp counts[MAX_THREADS]


cdef inline Item keyed(double value, double noise, intp position) noexcept nogil:
    """The sum and its rounding error (Knuth's two-sum), so that a huge logit keeps its noise."""
    cdef double total = value + noise
    cdef double noise_part = total - value
    return Item(total, (value - (total - noise_part)) + (noise - noise_part), position)


cdef intp enter_block(
    const Row* row, intp block, uint64_t* words, double cutoff, Item* items
) noexcept nogil:
    cdef double[CLASS_BLOCK] buffer, noise
    cdef intp[CLASS_BLOCK + 1] hopeful
    cdef const char* values = read_class_block(row, block, buffer)
    cdef intp i, at, n = loops.contend[<int>row.kind](
        values, words, block_size(row, block), &row.law, cutoff, hopeful)
    for i in range(n):
        words[i] = words[hopeful[i]]
    loops.gumbels(words, noise, n)
    for i in range(n):
        at = hopeful[i]
        items[i] = keyed(item_at(values, row.kind, at), row.law.temperature * noise[i],
                         block * CLASS_BLOCK + at)
    return n


cdef intp enter_plain(
    const void* values, Kind kind, intp first, intp count, double cutoff, Item* items
) noexcept nogil:
    """A class must beat the cutoff, since it would lose a tie by its id. NaN is no cutoff."""
    cdef intp[CLASS_BLOCK] hopeful
    cdef intp i, n = 0
    for i in range(count):
        hopeful[n] = i
        n += not item_at(values, kind, i) <= cutoff
    for i in range(n):
        items[i] = Item(item_at(values, kind, hopeful[i]), 0, first + hopeful[i])
    return n


cdef intp enter_plain_block(const Row* row, intp block, double cutoff, Item* items) noexcept nogil:
    cdef double[CLASS_BLOCK] buffer
    if row.tops[block] <= cutoff:
        return 0
    return enter_plain(read_class_block(row, block, buffer), row.kind, block * CLASS_BLOCK,
                       block_size(row, block), cutoff, items)


cdef double cutoff_from_tops(const Row* row, intp wanted, Item* items, Turn* turn) noexcept nogil:
    """Just below a value that enough blocks reach, so that most blocks need not be read again."""
    cdef intp count = min(row.blocks, <intp>CLASS_BLOCK)
    if 2 * wanted > count:
        return NAN
    move_best_first(items, enter_plain(row.tops, table.F64, 0, count, NAN, items), wanted, turn)
    return nextafter(items[wanted - 1].key, -INFINITY) if items[wanted - 1].key > -INFINITY else NAN


cdef void race_part(void* context, intp part, Turn* turn) noexcept nogil:
    cdef Race* race = <Race*>context
    cdef const Row* row = race.row
    cdef Item* items = race.items + part * race.room
    cdef uint64_t* words = <uint64_t*>room_for(turn, 8 * BLOCKS_PER_STREAM * CLASS_BLOCK)
    cdef double cutoff = race.cutoff
    cdef intp stream, first, block, count = 0, streams = ceil_div(row.blocks, BLOCKS_PER_STREAM)
    for stream in range(cut(streams, part, row.threads), cut(streams, part + 1, row.threads)):
        first = stream * BLOCKS_PER_STREAM
        if race.key:
            loops.words(substream(race.key[0], stream), words, min(
                <intp>BLOCKS_PER_STREAM * CLASS_BLOCK, row.classes - first * CLASS_BLOCK))
        for block in range(first, min(first + BLOCKS_PER_STREAM, row.blocks)):
            if race.key:
                count += enter_block(
                    row, block, words + (block - first) * CLASS_BLOCK, cutoff, items + count)
            else:
                count += enter_plain_block(row, block, cutoff, items + count)
            if count >= 2 * race.wanted:
                move_best_first(items, count, race.wanted, turn)
                count = race.wanted
                cutoff = items[count - 1].key
        if stopped(turn, BLOCKS_PER_STREAM * CLASS_BLOCK):
            break
    race.counts[part] = count


cdef intp room_per_thread(intp classes, intp wanted, int threads) noexcept nogil:
    cdef intp span = BLOCKS_PER_STREAM * CLASS_BLOCK
    cdef intp share = min(ceil_div(ceil_div(classes, span), threads) * span, classes)
    return min(2 * min(wanted, classes) + CLASS_BLOCK, share)


cdef intp draw_distinct(
    Row row, const Stream* key, intp wanted, Item* items, Turn* turn
) noexcept nogil:
    """Leave the draws first among the items, as payloads. Returns how many there could be."""
    cdef Race race
    cdef intp part, count = 0
    if not row.law.logits:
        row.law.floor = log_double(row.law.floor) if row.law.floor > 0 else -INFINITY
        row.law.logits = row.take_logs = True
        row.kind = table.F64
    race.row, race.key, race.wanted, race.items = &row, key, wanted, items
    race.room = room_per_thread(row.classes, wanted, row.threads)
    race.cutoff = -INFINITY if key else cutoff_from_tops(&row, wanted, items, turn)
    spread(race_part, &race, row.threads, row.threads, turn)
    if stopped(turn, 0):
        return 0
    for part in range(row.threads):
        memmove(items + count, items + part * race.room, race.counts[part] * sizeof(Item))
        count += race.counts[part]
    if count > wanted:
        move_best_first(items, count, wanted, turn)
    sort_items(items, min(count, wanted), row.threads, turn)
    return min(count, wanted)
