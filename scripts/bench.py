"""Runs inflight and prints the figures of docs/performance.md. Start it through scripts/bench."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

PROGRAM, EXTRA = sys.argv[1], sys.argv[2:]
REPEATS = 5


def inflight(arguments):
    command = [PROGRAM, *arguments.split(), *EXTRA, "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def interleaved(*runs):
    """Each run's summaries, with the runs taking turns."""
    return zip(*([inflight(f"run --headless {run}") for run in runs] for _ in range(REPEATS)))


def median(summaries, key, figure="mean"):
    return statistics.median(summary[key][figure] for summary in summaries)


def overlap(ms):
    idle, fences = inflight(
        f"compare --workload none --modes wait-idle,fences --cpu-ms {ms} --gpu-ms {ms} --frames 300 --repeats {REPEATS}"
    )
    print(f"{ms} + {ms} ms: wait-idle {idle['frame_ms']['mean']:.3f} ms, fences {fences['frame_ms']['mean']:.3f} ms a frame:",
          f"{fences['fps'] / idle['fps']:.3f}x; clock error {fences['clock_error_ms'] * 1e3:.1f} us")


def latency():
    settings = ["--mode wait-idle", "--frames-in-flight 2", "--frames-in-flight 3"]
    runs = interleaved(*(f"--workload none --cpu-ms 1 --gpu-ms 4 --frames 300 {setting}" for setting in settings))
    for setting, summaries in zip(settings, runs):
        print(f"1 + 4 ms, {setting}: frame {median(summaries, 'frame_ms'):.3f} ms, latency {median(summaries, 'latency_ms'):.3f} ms")


def added_load():
    asked = [0.5, 1, 4, 16, 50]
    for ms, summaries in zip(asked, interleaved(*(f"--workload none --gpu-ms {ms} --frames 20" for ms in asked))):
        errors = [100 * (summary["gpu_load_ms"]["mean"] / ms - 1) for summary in summaries]
        print(f"GPU load of {ms} ms: measured {min(errors):+.1f}% to {max(errors):+.1f}%")


def overlay():
    base = "--workload none --cpu-ms 4 --gpu-ms 4 --resolution 1920x1080 --seconds 1.5 --overlay"
    sizes = ["standard", "detailed"]
    off, *runs = interleaved(*(f"{base} {size}" for size in ["off", *sizes]))
    clear = median(off, "compose_ms")
    for size, summaries in zip(sizes, runs):
        cpu = [1e3 * median(summaries, "overlay_cpu_ms", figure) for figure in ("mean", "p99")]
        print(f"{size} overlay at 1920x1080: frame thread {cpu[0]:.1f} us (p99 {cpu[1]:.1f}),",
              f"GPU {median(summaries, 'compose_ms') - clear:.3f} ms on top of {clear:.3f} ms for the clear")


def scene():
    summary = inflight("run --headless")
    print(f"default scene of {summary['size']} at 1280x720: {summary['fps']:.0f} fps,",
          f"CPU {summary['cpu_ms']['mean']:.3f} ms, GPU {summary['gpu_ms']['mean']:.3f} ms, compose {summary['compose_ms']['mean']:.3f} ms")


def launch():
    """From starting the process to the first frame's row in the capture, with no shader cache."""
    target = [] if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY") else ["--headless"]
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "frames.csv")
            open(path, "w").close()
            command = [PROGRAM, "run", *target, "--frames", "1", "--csv", path, *EXTRA]
            begin = time.monotonic()
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, "XDG_CACHE_HOME": folder})
            while process.poll() is None and not has_row(path):
                time.sleep(0.01)
            times.append(time.monotonic() - begin)
            if process.wait() != 0:
                sys.exit("the run failed")
    print(f"launch to first frame, {'headless' if target else 'in a window'}: {statistics.median(times):.2f} s")


def has_row(path):
    with open(path) as file:
        return any(csv.DictReader(line for line in file if not line.startswith("#")))


device = inflight("run --headless --workload none --frames 1")
print(f"{device['device']}, {device['driver']} ({device['device_type']}), {os.cpu_count()} cores")
overlap(5 if device["software"] else 4)
for benchmark in (latency, added_load, overlay, scene, launch):
    benchmark()
