"""
Laplace versus NTK
==================

On the sphere, a Laplace kernel can stand in for the NTK, and a Gaussian kernel cannot.
"""

import matplotlib.pyplot as plt
import numpy as np
from fastntk import plotting
from fastntk.matching import match_laplace, match_posterior
from fastntk.spectrum import sphere_spectrum
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

figure, axes = plt.subplots(2, 2, figsize=(9, 6), layout="constrained")
pair = match_laplace(depth=3)
plotting.plot_match(pair, ax=axes[0, 0])
kernels = {"NTK": pair.ntk, "Laplace": pair.laplace, "Gaussian": RBF(0.5)}
spectra = {name: sphere_spectrum(kernel, 3, 60) for name, kernel in kernels.items()}
plotting.plot_spectra(spectra, ax=axes[0, 1])

known = np.random.default_rng(0).uniform(0, 2 * np.pi, 12)
angles = np.linspace(0, 2 * np.pi, 300)
X = np.c_[np.cos(known), np.sin(known)]
X_test = np.c_[np.cos(angles), np.sin(angles)]
y = np.sin(2 * known) + np.cos(5 * known)
model = GaussianProcessRegressor(pair.ntk, alpha=1e-6, optimizer=None).fit(X, y)
matches = {
    "Laplace": match_posterior(model, X_test),
    "Gaussian": match_posterior(model, X_test, nu=np.inf),
}
for name, match in matches.items():
    print(f"{name}: length scale {match.length_scale:.3g}, RMSE to the NTK's mean {match.rmse:.2g}")
plotting.plot_match(matches["Gaussian"], ax=axes[1, 0]).set_title("Gaussian kernel")
means = {"NTK": model.predict(X_test)}
means |= {name: match.matern_mean for name, match in matches.items()}
plotting.plot_means(angles, means, train=(known, y), ax=axes[1, 1]).set_xlabel("angle")
figure.savefig("laplace.png", dpi=100)
