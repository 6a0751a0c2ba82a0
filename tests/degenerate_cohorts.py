"""Cohorts at the edge of what can be analysed. Each has the outcome `died` and the follow-up `days`."""

import numpy as np
import pandas as pd
from cohorts import table


def degenerate_cohorts():
    rng, plain = np.random.default_rng(0), table(120)
    noise = pd.DataFrame(rng.normal(size=(48, 50)).round(2)).add_prefix("x")
    cohorts = {
        "one class": plain.assign(died=0),
        "five events": plain.assign(died=(np.arange(120) % 24 == 0).astype(int)),
        "20 rows": table(20).assign(died=[0, 1] * 10),
        "wide": noise.mask(rng.random(noise.shape) < 0.1).assign(died=[0, 1] * 24),
        "no gaps": table(120, gaps=0),
        "95% gaps": table(200, gaps=0.95),
        "lone category": plain.assign(ward=["isolation", *plain.ward[1:]], stoma=["yes"] + ["no"] * 119),
    }
    return {name: frame.assign(days=rng.integers(1, 400, len(frame))) for name, frame in cohorts.items()}
