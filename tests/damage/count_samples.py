"""Reads every sample through kstrace.perf and prints their number. Its statuses are kstrace's."""

import sys

import kstrace
from kstrace import perf

samples = 0


def on_sample(sample):
    global samples
    samples += 1
    places = [(place.symbol, place.dso) for place in [sample, *(sample.callchain or ())]]
    assert f"{sample} {sample.evsel} {sample.raw_buf} {sample.brstack} {places}"


try:
    perf.session(perf.data(sys.argv[1]), sample=on_sample).process_events()
    print(samples)
except (kstrace.Error, OSError) as error:
    print(error, file=sys.stderr)
    sys.exit(1)
