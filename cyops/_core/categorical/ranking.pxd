# Ranked by key, then by rest, the largest first; then by payload, so that no two tie.
cdef struct Item:
    double key
    double rest
    int64_t payload
