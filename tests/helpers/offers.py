"""A small table of houses on offer, with a number, a level, a time and empty cells."""

import numpy as np
import pandas as pd


def offers(rows, seed):
    """Return the table, and the prices."""
    source = np.random.default_rng(seed)
    hours = pd.to_timedelta(source.integers(0, 24 * 60, rows), "h")
    frame = pd.DataFrame(
        {
            "area": source.lognormal(4, 0.7, rows),
            "town": source.choice(["Ayr", "Rye", "Große  Straße", ""], rows),
            "listed": pd.Timestamp("2025-01-01") + hours,
        }
    )
    prices = frame.area * (2 + (frame.town == "Rye")) * source.lognormal(0, 0.1, rows)
    frame.loc[::7, "area"] = np.nan
    frame.loc[::9, "listed"] = pd.NaT
    return frame, prices.to_numpy()


def classes_of(prices):
    return np.array(["cheap", "fair", "dear"])[np.digitize(prices, [90, 180])]
