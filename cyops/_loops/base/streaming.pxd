cdef extern from "cyops/_loops/base/streaming.h" nogil:
    void stream_line "cyops_stream_line"(char* line, const char* source)
    # Without it, another thread may see those stores late. The pool calls it after its tasks.
    void end_streaming "cyops_end_streaming"()

cdef enum:
    STREAMED_BYTES = 32 << 20  # a smaller result may stay in the cache, and be quicker for it
    STREAMED_TILE = 16 << 10  # bytes that are made ready in L1, and then streamed
