"""
Series of unequal length
========================

Tell three kinds of event apart, wherever they occur in a noisy recording with gaps.
"""

import matplotlib.pyplot as plt
import numpy as np
from fastntk import SeriesClassifier, plotting
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

rng = np.random.default_rng(0)
time = np.linspace(0, 1, 30)
events = {"bump": np.sin(np.pi * time), "ramp": time, "ringing": np.sin(20 * time) * (1 - time)}


def recording(event: str) -> np.ndarray:
    values = 0.15 * rng.normal(size=rng.integers(100, 160))
    start = rng.integers(len(values) - len(time))
    values[start : start + len(time)] += events[event]
    return np.where(rng.random(len(values)) < 0.05, np.nan, values)


y = rng.choice(list(events), 260)
X, X_test, y, y_test = train_test_split(list(map(recording, y)), y, train_size=60, random_state=0)
model = SeriesClassifier().fit(X, y)
print(f"SeriesClassifier: {model.score(X_test, y_test):.0%} right")

rows, test_rows = (np.nan_to_num([series[:100] for series in part]) for part in (X, X_test))
neighbour = KNeighborsClassifier(1).fit(rows, y)
print(f"Nearest neighbour: {neighbour.score(test_rows, y_test):.0%} right")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.2), layout="constrained")
for offset, chances in enumerate(model.predict_proba(X_test[:4])):
    left.plot(X_test[offset] + 2 * offset, linewidth=1)
    left.text(162, 2 * offset, f"{model.classes_[chances.argmax()]}, {chances.max():.0%}")
left.set(xlabel="step", yticks=[], xlim=(0, 235), title="New series, and their predictions")
plotting.plot_blend(model, ax=right)
figure.savefig("series.png", dpi=100)
