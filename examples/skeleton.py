"""
A skeleton
==========

Put what you know of the data into the network: here, that digits are images.
"""

from fastntk import Network, NTKClassifier
from fastntk.networks import Input, Layer, Sum
from sklearn.datasets import load_digits

halves: dict[str, Input | Layer | Sum] = {
    "top": Input(range(32)),
    "bottom": Input(range(32, 64)),
    "upper": Layer(["top"], "relu"),
    "lower": Layer(["bottom"], "relu"),
    "joined": Layer(["upper", "lower"]),
    "skip": Layer(["top", "bottom"]),
    "last": Sum(["joined", "skip"], "relu"),
}
X, y = load_digits(return_X_y=True)
X = (X - X.mean()) / X.std()
for name, net in {
    "dense": Network.dense(2, "relu", 1.4, 0.1),
    "residual": Network.residual(2, "gelu", 1.0, 0.1),
    "local": Network.local((8, 8), window=3, depth=2, weight_std=1.4, bias_std=0.1),
    "two halves": Network(halves, 1.4, 0.1),
}.items():
    model = NTKClassifier(kernel=net.ntk()).fit(X[:900], y[:900])
    print(f"{name}: accuracy {model.score(X[900:], y[900:]):.3f}")
