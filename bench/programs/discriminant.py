"""scikit-learn: cross-validated LinearDiscriminantAnalysis of 200k x 50"""

import numpy as np
from clock import measure
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

rng = np.random.default_rng(0)
classes = rng.integers(10, size=200_000)
points = rng.standard_normal((10, 50))[classes] / 4 + rng.standard_normal((len(classes), 50))
model = LinearDiscriminantAnalysis(solver="lsqr")
measure(lambda: [cross_val_score(model, points, classes, cv=3)])
