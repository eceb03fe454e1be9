"""Prints the median milliseconds of RapidFuzz's Jaro-Winkler scan, with the names prepared beforehand."""

import json
import statistics
import sys
import time

from rapidfuzz import process, utils
from rapidfuzz.distance import JaroWinkler

with open(sys.argv[1], encoding="utf-8") as file:
    data = json.load(file)
names = [utils.default_process(value) for value in data["values"]]

times_ms = []
for query in data["queries"]:
    started = time.perf_counter()
    process.extract(utils.default_process(query), names, scorer=JaroWinkler.normalized_similarity, limit=5)
    times_ms.append((time.perf_counter() - started) * 1000)
print(statistics.median(times_ms))
