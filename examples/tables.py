"""
A raw table
===========

Fit a raw table, with text, dates and empty cells, and see what was learned.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from fastntk import TabularRegressor, plotting

rng = np.random.default_rng(0)
n = 1600
flats = pd.DataFrame(
    {
        "listing": [f"L-{k}" for k in range(n)],
        "area": rng.lognormal(4.2, 0.5, n).round(),
        "district": rng.choice(["harbour", "old town", "outskirts"], n),
        "floor": rng.integers(0, 15, n),
        "sold": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1400, n), "D"),
        "street number": rng.integers(1, 200, n),
    }
)
# A view from the ninth floor on, and a jump in prices in 2023.
per_area = flats.district.map({"harbour": 5, "old town": 4, "outskirts": 2.5})
per_area *= (1 + 0.4 * (flats.floor >= 9)) * (1 + 0.3 * (flats.sold >= "2023-06-01"))
price = per_area * flats.area * rng.lognormal(0, 0.1, n)
flats.loc[::25, "floor"] = np.nan

model = TabularRegressor().fit(flats[:1000], price[:1000])
error = np.sqrt(np.mean((model.predict(flats[1000:]) - price[1000:]) ** 2))
low, high = model.predict_interval(flats[1000:], 0.9).T
print(dict(zip(flats, model.feature_kinds_, strict=True)))
print(f"RMSE on new rows {error:.0f}; the model expected {model.estimated_error_:.0f}")
print(f"90% intervals cover {price[1000:].between(low, high).mean():.0%}")
plotting.plot_warps(model)
plt.savefig("tables.png", dpi=100)
