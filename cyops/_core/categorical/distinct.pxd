from cyops._core.base.cyops_pool cimport Turn
from cyops._core.categorical.ranking cimport Item
from cyops._core.categorical.rows cimport Row
from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport Stream


cdef intp room_per_thread(intp classes, intp wanted, int threads) noexcept nogil
cdef intp draw_distinct(
    Row row, const Stream* key, intp wanted, Item* items, Turn* turn) noexcept nogil
