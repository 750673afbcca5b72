"""Seeded random calls of every public function, each beside its NumPy spelling."""
