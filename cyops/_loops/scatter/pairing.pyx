# Which pairs of dtypes have loops, for applying.pyx and direct.pyx.
from cyops._loops.base.table cimport Kind, Op

include "combining.pyx"


cdef void enter_integers(
    unsigned_pair* unsigned_types, int unsigned_kind, int signed_kind
) noexcept:
    # Wrapping arithmetic has the same bits with or without a sign.
    enter_ops(unsigned_types, unsigned_kind, unsigned_kind)
    enter_ops(unsigned_types, signed_kind, signed_kind)


cdef void enter_all() noexcept:
    enter_integers(<PairU8*>NULL, Kind.U8, Kind.I8)
    enter_integers(<PairU16*>NULL, Kind.U16, Kind.I16)
    enter_integers(<PairU32*>NULL, Kind.U32, Kind.I32)
    enter_integers(<PairU64*>NULL, Kind.U64, Kind.I64)
    enter_ops(<PairI8*>NULL, Kind.I8, Kind.I8)
    enter_ops(<PairI16*>NULL, Kind.I16, Kind.I16)
    enter_ops(<PairI32*>NULL, Kind.I32, Kind.I32)
    enter_ops(<PairI64*>NULL, Kind.I64, Kind.I64)
    enter_ops(<PairF32*>NULL, Kind.F32, Kind.F32)
    enter_ops(<PairF64*>NULL, Kind.F64, Kind.F64)
    enter_ops(<PairF32F64*>NULL, Kind.F32, Kind.F64)
    enter_ops(<PairF64F32*>NULL, Kind.F64, Kind.F32)
    enter_ops(<PairF16F32*>NULL, Kind.F16, Kind.F32)
    enter_ops(<PairF16F64*>NULL, Kind.F16, Kind.F64)
    enter_ops(<PairBF16F32*>NULL, Kind.BF16, Kind.F32)
    enter_ops(<PairBF16F64*>NULL, Kind.BF16, Kind.F64)
    enter_ops(<PairC64*>NULL, Kind.C64, Kind.C64)
    enter_ops(<PairC128*>NULL, Kind.C128, Kind.C128)
    enter_ops(<PairC64C128*>NULL, Kind.C64, Kind.C128)
    enter(<Add*>NULL, <PairC128C64*>NULL, Op.ADD, Kind.C128, Kind.C64)  # segment sums
    enter(<Add*>NULL, <PairTime*>NULL, Op.ADD, Kind.TIME, Kind.TIME)
    enter(<Sub*>NULL, <PairTime*>NULL, Op.SUB, Kind.TIME, Kind.TIME)
    enter(<Min*>NULL, <PairTime*>NULL, Op.MIN, Kind.TIME, Kind.TIME)
    enter(<Max*>NULL, <PairTime*>NULL, Op.MAX, Kind.TIME, Kind.TIME)
    # On bool, OR is max and AND is min.
    enter(<Max*>NULL, <PairU8*>NULL, Op.ADD, Kind.BOOL, Kind.BOOL)
    enter(<Max*>NULL, <PairU8*>NULL, Op.MAX, Kind.BOOL, Kind.BOOL)
    enter(<Min*>NULL, <PairU8*>NULL, Op.MUL, Kind.BOOL, Kind.BOOL)
    enter(<Min*>NULL, <PairU8*>NULL, Op.MIN, Kind.BOOL, Kind.BOOL)
    enter(<Assign*>NULL, <PairU8*>NULL, Op.ASSIGN, Kind.BOOL, Kind.BOOL)
