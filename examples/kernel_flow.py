"""
Kernel Flows
============

Let two moons flow apart, and carry new rows along.
"""

import matplotlib.pyplot as plt
from fastntk import plotting
from fastntk.learning import KernelFlow
from fastntk.selection import kernel_flows_rho
from sklearn.datasets import make_moons

flow = KernelFlow().fit(*make_moons(200, noise=0.1, random_state=0))
new, labels = make_moons(200, noise=0.1, random_state=1)
for name, rows in (("before", new), ("after", flow.transform(new))):
    rho = kernel_flows_rho(flow.kernel_, rows, 2 * labels - 1, flow.noise_)
    print(f"rho of new rows {name} {flow.n_steps_} steps: {rho:.2f}")
plotting.plot_flow(flow, new, labels)
plt.savefig("kernel_flow.png", dpi=100)
