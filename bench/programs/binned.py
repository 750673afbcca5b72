"""SciPy: binned_statistic_2d of 3M points"""

import numpy as np
from clock import measure
from scipy.stats import binned_statistic_2d

x, y, values = np.random.default_rng(0).standard_normal((3, 3_000_000))
measure(lambda: binned_statistic_2d(x, y, values, "mean", 100))
