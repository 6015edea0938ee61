"""Networks on four features, with every activation and every kind of node."""

from fastntk import Network
from fastntk.networks import Activation, Input, Layer, Sum

NAMES = ["relu", "leaky_relu", "abs", "erf", "sin", "gelu", "tanh"]
SKELETON = {
    "top": Layer(["both", "left", "b"], "abs"),
    "a": Input([0, 1, 2]),
    "b": Input([3]),
    "left": Layer(["a"], Activation("erf", scale=1.3)),
    "u": Layer(["left"]),
    "v": Layer(["b", "a"]),
    "both": Sum(["u", "v"], "relu"),
}
NETWORKS = [
    *(Network.dense(2, name, 0.9, 0.3) for name in NAMES),
    Network.dense(2, Activation("leaky_relu", -0.4, 1.2), 1.1),
    Network.dense(2, "sin", 1.1),
    Network.dense(0, bias_std=0.5),
    Network.residual(2, "relu", 1.2),
    Network.local(4, 2, depth=2, activation="gelu", bias_std=0.2),
    Network(SKELETON, 1.2, 0.2),
]
