# Doctest collection would import these, and with them peers that need not be installed.
collect_ignore = ["gpu.py", "gradients.py", "programs", "report.py", "rivals"]
