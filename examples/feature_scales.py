"""
Feature scales
==============

Learn which features matter, and read the fit's slopes.
"""

import matplotlib.pyplot as plt
from fastntk import NTKRegressor, plotting
from sklearn.datasets import make_friedman1
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

X, y = make_friedman1(600, noise=1.0, random_state=0)  # only the first five features count
X_train, X_test, y_train, y_test = train_test_split(scale(X), y, random_state=0)
for scales in (None, "auto"):
    model = NTKRegressor(feature_scales=scales).fit(X_train, y_train)
    print(f"feature_scales={scales!r}: R² = {model.score(X_test, y_test):.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
plotting.plot_feature_scales(model.feature_scales_, ax=left)
slopes = model.predict_gradient(X_test)
for feature, term in ((2, "a parabola"), (3, "a line"), (9, "idle")):
    right.plot(X_test[:, feature], slopes[:, feature], ".", label=f"x{feature}: {term}")
right.set(xlabel="the feature, standardised", ylabel="slope of the mean")
right.legend()
figure.savefig("feature_scales.png", dpi=100)
