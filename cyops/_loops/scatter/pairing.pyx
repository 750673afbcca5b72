# Which pairs of dtypes have loops, for applying.pyx and direct.pyx.
from cyops._loops.base cimport table

include "combining.pyx"


cdef void enter_integers(
    unsigned_pair* unsigned_types, int unsigned_kind, int signed_kind
) noexcept:
    # Wrapping arithmetic has the same bits with or without a sign.
    enter_ops(unsigned_types, unsigned_kind, unsigned_kind)
    enter_ops(unsigned_types, signed_kind, signed_kind)


cdef void enter_all() noexcept:
    enter_integers(<PairU8*>NULL, table.U8, table.I8)
    enter_integers(<PairU16*>NULL, table.U16, table.I16)
    enter_integers(<PairU32*>NULL, table.U32, table.I32)
    enter_integers(<PairU64*>NULL, table.U64, table.I64)
    enter_ops(<PairI8*>NULL, table.I8, table.I8)
    enter_ops(<PairI16*>NULL, table.I16, table.I16)
    enter_ops(<PairI32*>NULL, table.I32, table.I32)
    enter_ops(<PairI64*>NULL, table.I64, table.I64)
    enter_ops(<PairF32*>NULL, table.F32, table.F32)
    enter_ops(<PairF64*>NULL, table.F64, table.F64)
    enter_ops(<PairF32F64*>NULL, table.F32, table.F64)
    enter_ops(<PairF64F32*>NULL, table.F64, table.F32)
    enter_ops(<PairF16F32*>NULL, table.F16, table.F32)
    enter_ops(<PairF16F64*>NULL, table.F16, table.F64)
    enter_ops(<PairBF16F32*>NULL, table.BF16, table.F32)
    enter_ops(<PairBF16F64*>NULL, table.BF16, table.F64)
    enter_ops(<PairC64*>NULL, table.C64, table.C64)
    enter_ops(<PairC128*>NULL, table.C128, table.C128)
    enter_ops(<PairC64C128*>NULL, table.C64, table.C128)
    enter(<Add*>NULL, <PairC128C64*>NULL, table.ADD, table.C128, table.C64)  # segment sums
    enter(<Add*>NULL, <PairTime*>NULL, table.ADD, table.TIME, table.TIME)
    enter(<Sub*>NULL, <PairTime*>NULL, table.SUB, table.TIME, table.TIME)
    enter(<Min*>NULL, <PairTime*>NULL, table.MIN, table.TIME, table.TIME)
    enter(<Max*>NULL, <PairTime*>NULL, table.MAX, table.TIME, table.TIME)
    # On bool, OR is max and AND is min.
    enter(<Max*>NULL, <PairU8*>NULL, table.ADD, table.BOOL, table.BOOL)
    enter(<Max*>NULL, <PairU8*>NULL, table.MAX, table.BOOL, table.BOOL)
    enter(<Min*>NULL, <PairU8*>NULL, table.MUL, table.BOOL, table.BOOL)
    enter(<Min*>NULL, <PairU8*>NULL, table.MIN, table.BOOL, table.BOOL)
    enter(<Assign*>NULL, <PairU8*>NULL, table.ASSIGN, table.BOOL, table.BOOL)
