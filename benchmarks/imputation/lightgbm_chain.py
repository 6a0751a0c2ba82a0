"""python lightgbm_chain.py FILE...: impute each FILE into FILE.out with miceforest, and print the CPU times.

Run it in an environment with miceforest 6.0.5, lightgbm 4.6.0 and pandas 2.
"""

import sys
import time
import warnings

import miceforest
import pandas as pd

warnings.simplefilter("ignore")
for file in sys.argv[1:]:
    frame = pd.read_csv(file)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(object), "category"))
    start = time.process_time()
    chain = miceforest.ImputationKernel(frame, mean_match_candidates=0, random_state=0)
    chain.mice(3, num_threads=1)
    chain.complete_data().to_csv(f"{file}.out", index=False)
    print(time.process_time() - start)
