"""Write a model whose levels are named as in one release: `python tests/stored/write_levels.py VERSION`.

Never rewrite the file of a release. `test_released_models_find_their_levels` has the same table.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from fastntk import TabularRegressor

STEPS = np.arange(60)
FRAME = pd.DataFrame(
    {
        "span": pd.to_timedelta(STEPS % 3, "s").as_unit("ms"),
        "code": pd.array([2**60 + 1, 2**61 + 1, 2**62 + 1, None] * 15, "Int64"),
        "quarter": pd.period_range("2000", periods=5, freq="Q").repeat(12),
        "year": pd.period_range("2000", periods=60, freq="Y"),
        "month": pd.period_range("2000", periods=60, freq="M")[::-1],
    }
)
TARGETS = 1 + STEPS % 3 + STEPS % 4 + STEPS // 12 % 2 + STEPS / 30 + np.sin(STEPS**2) / 3

if __name__ == "__main__":
    model = TabularRegressor(categorical_features=["span", "code"]).fit(FRAME, TARGETS)
    with Path(__file__).with_name(f"levels-{sys.argv[1]}.pkl").open("xb") as file:
        pickle.dump((model, model.predict(FRAME).tolist()), file, protocol=4)
