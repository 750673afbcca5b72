cdef intp items_per_thread(intp classes, intp wanted, int threads) noexcept nogil
cdef intp draw_distinct(
    Row row, const Stream* key, intp wanted, Item* items, Worker* worker) noexcept nogil
