"""Times `inflight analyze` against pandas, and measures what recording costs. Run it with scripts/bench-captures."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

INFLIGHT = os.path.abspath(sys.argv[1])
PANDAS = [sys.executable, str(Path(__file__).resolve().with_name("analyze_with_pandas.py"))]
MILLION = 1_000_000
WARMUP = 30


def timed(command):
    """The JSON that a command prints, its wall seconds, its CPU seconds and its peak megabytes."""
    begin = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - begin
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return json.loads(output), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def inflight(arguments):
    return timed([INFLIGHT, *arguments.split(), "--json"])


def median_run(runs):
    return sorted(runs, key=lambda run: run[1])[len(runs) // 2]


def against_pandas(name, file):
    """Prints one row, and returns our seconds. Both have to come to the same figures."""
    runs = [(inflight(f"analyze {file}"), timed([*PANDAS, file])) for _ in range(3)]
    [ours], seconds, cpu, megabytes = median_run([own for own, _ in runs])
    theirs, _, _, their_megabytes = median_run([other for _, other in runs])
    their_seconds = statistics.median(other[0].pop("seconds") for _, other in runs)
    for key, value in theirs.items():
        pairs = [(ours[key][part], value[part]) for part in value] if isinstance(value, dict) else [(ours[key], value)]
        if not all(math.isclose(own, other, rel_tol=1e-3, abs_tol=1e-4) for own, other in pairs):
            print(f"{name}: THE FIGURES DIFFER: {key} is {ours[key]} here and {value} by pandas")
    _, with_report, _, _ = inflight(f"analyze {file} --report report.html")
    print(
        f"| {name} | {os.path.getsize(file) / 1e6:.0f} MB | {seconds:.2f} s ({cpu:.2f} s of CPU), {megabytes:.0f} MB "
        f"| {their_seconds:.2f} s, {their_megabytes:.0f} MB | {their_seconds / seconds:.1f}x "
        f"| {with_report:.2f} s, {os.path.getsize('report.html') / 1e3:.0f} kB |",
        flush=True,
    )
    return seconds


def analysis():
    simulate = "simulate --jitter 50 --refresh 240 --frames"
    inflight(f"{simulate} {MILLION - WARMUP} --csv ours.csv --presentmon presentmon.csv")
    print(f"\nA million rows, on {len(os.sched_getaffinity(0))} cores. pandas is timed after its import.\n")
    print("| Capture | Size | analyze | pandas | Speed-up | With --report |\n|---|---|---|---|---|---|")
    seconds = against_pandas("Ours, simulated", "ours.csv")
    against_pandas("PresentMon's columns", "presentmon.csv")
    if os.path.exists("fastest.csv"):
        against_pandas("Ours, from the device", "fastest.csv")
    inflight(f"{simulate} {10 * MILLION - WARMUP} --csv ours.csv")
    _, tenfold, _, megabytes = median_run([inflight("analyze ours.csv") for _ in range(3)])
    print(f"\nTen million rows: {tenfold:.2f} s, {tenfold / seconds:.1f} times a million's, in {megabytes:.0f} MB.")


def recording():
    run = "run --headless --workload none"
    outputs = {"nothing": "", "--csv": "--csv a.csv", "all three files": "--csv a.csv --trace a.json --presentmon b.csv"}
    busy = {name: [] for name in outputs}
    for _ in range(4):
        for name, options in outputs.items():
            summary = inflight(f"{run} --cpu-ms 1 --gpu-ms 4 --frames 250 {options}")[0]
            busy[name].append(summary["fps"])
    print(f"\n{summary['device']}, at 1 + 4 ms; medians of 4 interleaved runs.\n")
    print("| Recording | fps (range) | Change |\n|---|---|---|")
    medians = {name: statistics.median(rates) for name, rates in busy.items()}
    for name, rates in busy.items():
        change = medians[name] / medians["nothing"] - 1
        print(f"| {name} | {medians[name]:.2f} ({min(rates):.2f} to {max(rates):.2f}) | {change:+.3%} |", flush=True)

    bare = inflight(f"{run} --frames-in-flight 4 --seconds 2")[0]["fps"]
    frames = MILLION if bare > 20_000 else int(bare * 5)
    summary = inflight(f"{run} --frames-in-flight 4 --frames {frames - WARMUP} --csv fastest.csv")[0]
    with open("fastest.csv") as file:
        rows = (line for line in file if line[0].isdigit())
        in_place = sum(line.startswith(f"{number},") for number, line in enumerate(rows))
    print(f"\nEmpty frames: {bare:.0f} fps, and {summary['fps']:.0f} with --csv; {in_place} rows in place of {frames}.")
    if frames < MILLION:
        os.remove("fastest.csv")


BENCHMARKS = {"recording": recording, "analysis": analysis}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[2:] or BENCHMARKS:
            BENCHMARKS[name]()
