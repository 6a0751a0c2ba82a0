"""What the PNG files and the workbook add to a report, in CPU seconds: python benchmarks/reports.py RESULTS ..."""

import sys
import tempfile
import time
from collections import Counter

import gapfit
from gapfit.report import page

spent = Counter()


def clocked(function):
    def run(*arguments):
        start = time.process_time()
        result = function(*arguments)
        spent[function.__name__] += time.process_time() - start
        return result

    return run


page.png_of, page.write_workbook = clocked(page.png_of), clocked(page.write_workbook)
for folder in sys.argv[1:]:
    spent.clear()
    with tempfile.TemporaryDirectory() as copy:
        clocked(gapfit.open_results(folder).save)(copy)
    print(f"{folder}: {spent['save']:.1f} in all, {spent['png_of']:.1f} PNG, {spent['write_workbook']:.1f} workbook")
