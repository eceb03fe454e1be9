"""Prints, as JSON, the seconds that RapidFuzz's cdist takes for each query with each scorer, on all cores."""

import json
import sys
import time

from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import JaroWinkler

with open(sys.argv[1], encoding="utf-8") as file:
    data = json.load(file)
names = [utils.default_process(value) for value in data["values"]]
queries = [utils.default_process(query) for query in data["queries"]]

# WRatio is far slower than the others, so a smaller sample is enough for it.
SCORERS = {
    "WRatio": (fuzz.WRatio, len(queries) // 10),
    "Jaro-Winkler": (JaroWinkler.normalized_similarity, len(queries)),
    "ratio": (fuzz.ratio, len(queries)),
}

# The first call imports NumPy, which must not be timed.
process.cdist(queries[:1], names[:1])

seconds_per_query = {}
for label, (scorer, query_count) in SCORERS.items():
    started = time.perf_counter()
    process.cdist(queries[:query_count], names, scorer=scorer, workers=-1).argmax(axis=1)
    seconds_per_query[label] = (time.perf_counter() - started) / query_count
print(json.dumps(seconds_per_query))
