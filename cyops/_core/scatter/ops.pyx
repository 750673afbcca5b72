"""One record for each scatter op. Whatever depends on the op, but its arithmetic, is read here."""

cdef list by_code = [None] * OPS
cdef dict by_ufunc = {}
cdef dict CELLS = {
    kind: dtype_of(kind) for kind in range(KINDS) if dtype_of(kind) is not None}
CELLS[Kind.TIME] = np.dtype("m8[s]")


@cython.final
cdef class OpRules:
    """An op's record. No field has a default, so that none can be forgotten.

    ufunc: NumPy's equal, for `compat`, or None.
    letters, needs: the kinds of target, by NumPy's letters, and how an error names them.
    identity: from a dtype to the value that changes no cell; None if `merge` is NO_OP.
    merge: the op that folds a private table into the target, or NO_OP if there can be none.
    scaled: the op that multiplies by a factor in the same loop, or NO_OP.
    picks: the result is the cell or the update. So nothing rounds, and no integer may wrap.
    linear: it applies to each part of a complex number alone, and n equal steps make one.
    """

    def __init__(
        self, Op code, str name, *, ufunc, bytes letters, str needs, identity, Op merge, Op scaled,
        bint picks, bint linear
    ):
        self.code, self.name, self.ufunc = code, name, ufunc
        self.letters, self.needs = letters, needs
        self.identity, self.merge, self.scaled = identity, merge, scaled
        self.picks, self.linear = picks, linear
        self.identities = {
            kind: np.array(identity(dtype), dtype) for kind, dtype in CELLS.items()
            if identity and self.takes(kind)}
        by_code[code] = by_ufunc[ufunc] = self

    cdef const char* identity_bits(self, Kind kind) except NULL:
        return (<cnp.ndarray>self.identities[<int>kind]).data

    cdef bint takes(self, Kind kind) noexcept:
        return traits[<int>kind].letter in self.letters


cdef OpRules rules_of(Op op):
    cdef OpRules rules = <OpRules>by_code[<int>op]
    if rules is None:
        raise NotImplementedError(f"op {op} has no record in ops.pyx")
    return rules


cdef OpRules rules_for(object ufunc):
    return by_ufunc[ufunc]


def _zero(dtype):
    return 0


def _one(dtype):
    return 1


def _highest(cnp.dtype dtype):
    if is_inexact(kind_of(dtype)):
        return np.inf
    if is_time(dtype):
        return INT64_MAX
    return True if dtype.kind == c"b" else np.iinfo(dtype).max


def _lowest(cnp.dtype dtype):
    if is_inexact(kind_of(dtype)):
        return -np.inf
    if is_time(dtype):
        return -INT64_MAX  # one less is NaT
    return False if dtype.kind == c"b" else np.iinfo(dtype).min


OpRules(Op.ADD, "add", ufunc=np.add, letters=b"biufcM", needs="bool, numbers or times",
        identity=_zero, merge=Op.ADD, scaled=Op.ADD_SCALED, picks=False, linear=True)
OpRules(Op.SUB, "sub", ufunc=np.subtract, letters=b"iufcM", needs="numbers or times",
        identity=_zero, merge=Op.ADD, scaled=Op.SUB_SCALED, picks=False, linear=True)
OpRules(Op.MUL, "mul", ufunc=np.multiply, letters=b"biufc", needs="bool or a numeric dtype",
        identity=_one, merge=Op.MUL, scaled=Op.NO_OP, picks=False, linear=False)
OpRules(Op.DIV, "div", ufunc=np.divide, letters=b"fc", needs="a float or complex dtype",
        identity=None, merge=Op.NO_OP, scaled=Op.NO_OP, picks=False, linear=False)
OpRules(Op.MIN, "min", ufunc=np.minimum, letters=b"biufM", needs="real numbers or times",
        identity=_highest, merge=Op.MIN, scaled=Op.NO_OP, picks=True, linear=False)
OpRules(Op.MAX, "max", ufunc=np.maximum, letters=b"biufM", needs="real numbers or times",
        identity=_lowest, merge=Op.MAX, scaled=Op.NO_OP, picks=True, linear=False)
OpRules(Op.ASSIGN, "update", ufunc=None, letters=b"biufcV", needs="a fixed-width dtype",
        identity=None, merge=Op.NO_OP, scaled=Op.NO_OP, picks=True, linear=False)
