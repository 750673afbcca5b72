"""scikit-learn: classification_report of 100k objects"""

import numpy as np
from clock import measure
from sklearn.metrics import classification_report

rng = np.random.default_rng(0)
names = np.array([f"class {k}" for k in range(20)], object)
truth, guesses = rng.choice(names, (2, 100_000))
predicted = np.where(rng.random(len(truth)) < 0.8, truth, guesses)
measure(lambda: [classification_report(truth, predicted, digits=9)])
