from cyops._core.base.cyops_pool cimport MAX_THREADS
from cyops._core.base.walking cimport Operand
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Kind
from cyops._loops.base.xoroshiro cimport Stream

# A filter's value for row r is values[r * step].
cdef struct Setting:
    const double* values
    intp step
    double scalar

cdef enum Method:
    TILES
    SEARCH
    ALIAS
    DISTINCT

cdef enum Flaw:
    BAD_VALUE
    NO_WEIGHT
    TOO_FEW

cdef struct Fault:
    intp row
    Flaw flaw
    intp left  # classes, for TOO_FEW

cdef struct Draws:
    Operand values
    bint logits
    intp rows
    intp classes
    intp count  # for each row
    bint replace
    Setting temperature, top_k, top_p, min_p
    bint filtered
    Stream key
    const Stream* row_keys
    char* out
    Kind out_kind
    double* logprobs

    Method method
    bint bounds_serve  # the method can work from a rough survey
    intp tasks
    int row_threads
    char* workspace
    intp workspace_step, sieve_offset, method_offset
    Fault faults[MAX_THREADS]

cdef Fault draw_rows(Draws* job) except *
