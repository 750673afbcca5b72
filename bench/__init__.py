"""Benchmarks of cyops beside NumPy, SciPy, PyTorch, TensorFlow, JAX and Numba.

    python -m bench                     every workload, every installed library
    python -m bench.report FILE.json    the tables and the chart of a saved run
    python -m bench.sweep               random calls of every function, in search of cliffs
    python -m bench.costs               the costs that choose thread counts, against the clock
    python -m bench.programs            other libraries' programs, under python -m cyops
    python -m bench.gradients           cyops.torch on the CPU, forward and backward
    python -m bench.gpu                 cyops.torch on a GPU
    pytest bench                        the same workloads under pytest-benchmark

To add a workload, list it in `workloads.py`. If its kind is new, also give its inputs in
`inputs.py` and its spellings in `rivals/`.
"""
