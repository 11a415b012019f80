"""Made-up motor policies, whose true frequency and cost are known."""

import numpy as np
import pandas as pd


def frequency(rows):
    return np.exp(-1.7 + 0.6 * rows["age"] - 0.3 * rows["power"]).to_numpy()


def severity(rows):
    return np.exp(7 + 0.4 * rows["power"]).to_numpy()


def policies(rows=6000, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"age": rng.normal(size=rows), "power": rng.normal(size=rows), "years": rng.uniform(0.1, 1, rows)}
    )
    claims = rng.poisson(data["years"] * frequency(data))
    return data.assign(claims=claims, cost=rng.gamma(2 * claims, severity(data) / 2))
