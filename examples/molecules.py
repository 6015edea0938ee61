"""
Molecules from SMILES
=====================

Predict boiling points, with intervals, from three dozen molecules. This needs the extra ``chem``.
"""

import matplotlib.pyplot as plt
import numpy as np
from fastntk import GraphRegressor, plotting
from sklearn.model_selection import train_test_split

# In °C, of chains of 2 to 9 carbons with each ending.
boiling_points = {
    "": [-89, -42, -1, 36, 69, 98, 126, 151],
    "O": [78, 97, 118, 138, 157, 176, 195, 214],
    "N": [17, 48, 78, 104, 131, 155, 179, 201],
    "Cl": [12, 47, 78, 108, 135, 159, 182, 203],
    "Br": [38, 71, 102, 130, 155, 179, 201, 221],
    "=O": [20, 48, 75, 103, 130, 153, 171, 191],
}
smiles = ["C" * carbons + ending for ending in boiling_points for carbons in range(2, 10)]
y = np.ravel(list(boiling_points.values()))
X, X_test, y, y_test = train_test_split(smiles, y, random_state=0)

model = GraphRegressor().fit(X, y)
predicted = model.predict(X_test)
error = np.sqrt(np.mean((predicted - y_test) ** 2))
print(f"RMSE {error:.1f}; the model expected {model.estimated_error_:.1f}")

order = np.argsort(y_test)
names = np.array(X_test)[order]
low, high = model.predict_interval(names, 0.9).T - y_test[order]
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
left.hlines(names, low, high, label="90% interval")
left.plot((predicted - y_test)[order], names, "o", label="prediction")
left.axvline(0, color="black", linewidth=1)
left.set(xlabel="predicted less true boiling point, °C")
left.legend(loc="center right")
plotting.plot_blend(model, ax=right)
figure.savefig("molecules.png", dpi=100)
