"""scikit-learn: classification_report of 1M integers"""

import numpy as np
from clock import measure
from sklearn.metrics import classification_report

rng = np.random.default_rng(0)
truth, guesses = rng.integers(20, size=(2, 1_000_000))
predicted = np.where(rng.random(len(truth)) < 0.8, truth, guesses)
measure(lambda: [classification_report(truth, predicted, digits=9)])
