"""The main figures of `inflight analyze` by pandas, for a capture of one series: ours, or in PresentMon's columns."""

import json
import math
import sys
import time

import numpy as np
import pandas as pd


def spread(values):
    values = np.sort(values.dropna().to_numpy(float))
    rank = lambda share: values[math.ceil(len(values) * share) - 1]
    return {"mean": values.mean(), "p50": rank(0.5), "p99": rank(0.99), "max": values[-1]} if len(values) else None


def ours(path):
    times = "start_ms input_ms gpu_end_ms displayed_ms cpu_ms gpu_ms gpu_load_ms compose_ms overlay_cpu_ms".split()
    work = "collect_cpu_ms submit_cpu_ms compose_cpu_ms".split()
    waits = "reconfigure_ms slot_wait_ms pace_wait_ms latch_wait_ms acquire_wait_ms present_wait_ms".split()
    rows = pd.read_csv(path, comment="#", usecols=["warmup", *times, *work, *waits])
    rows["interval"] = rows.gpu_end_ms.diff()
    rows = rows[rows.warmup == 0]
    latency = rows.gpu_end_ms - rows.start_ms
    working, waiting = rows[["cpu_ms", *work]].sum().sum(), rows[waits].sum().sum()
    shares = {
        "cpu_busy": working / (working + waiting),
        "gpu_idle": max(0, 1 - (rows.gpu_ms.mean() + rows.compose_ms.mean()) / rows.interval.mean()),
    }
    return rows.interval, shares, {
        **{name: rows[name] for name in times[4:]},
        "queued_ms": latency - rows.cpu_ms - rows.gpu_ms,
        "latency_ms": latency,
        "input_latency_ms": rows.gpu_end_ms - rows.input_ms,
        "display_latency_ms": rows.displayed_ms - rows.input_ms,
    }


def presentmon(path):
    times = "MsBetweenPresents MsCPUBusy MsInPresentAPI MsGPUBusy MsRenderPresentLatency MsUntilDisplayed".split()
    rows = pd.read_csv(path, usecols=times)
    shares = {"gpu_idle": 1 - rows.MsGPUBusy.mean() / rows.MsBetweenPresents.mean(), "dropped": rows.MsUntilDisplayed.isna().mean()}
    return rows.MsBetweenPresents, shares, {
        "cpu_busy_ms": rows.MsCPUBusy,
        "in_present_ms": rows.MsInPresentAPI,
        "gpu_ms": rows.MsGPUBusy,
        "latency_ms": rows.MsCPUBusy + rows.MsRenderPresentLatency,
        "display_latency_ms": rows.MsCPUBusy + rows.MsUntilDisplayed,
    }


begin = time.perf_counter()
with open(sys.argv[1]) as file:
    read = ours if file.read(1) == "#" else presentmon
intervals, shares, columns = read(sys.argv[1])
usual = intervals.rolling(15).median().shift()
figures = {
    "frames": len(intervals),
    "fps": 1000 / intervals.mean(),
    "one_percent_low_fps": 1000 / intervals.nlargest(math.ceil(intervals.count() / 100)).mean(),
    "hitch_count": int(((intervals > 2 * usual) & (intervals > usual + 2)).sum()),
    **shares,
    **{name: spread(values) for name, values in {"frame_ms": intervals, **columns}.items()},
}
figures = {name: value for name, value in figures.items() if value is not None}
print(json.dumps({**figures, "seconds": time.perf_counter() - begin}))
