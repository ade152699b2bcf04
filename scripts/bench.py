"""Runs inflight and prints the figures of docs/performance.md. Start it through scripts/bench."""

import csv
import glob
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

PROGRAM = sys.argv[1]
REPEATS = int(os.environ.get("REPEATS", 5))
SCRATCH = tempfile.TemporaryDirectory()


def inflight(arguments, *files):
    command = [PROGRAM, *arguments.split(), *files, "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def interleaved(*runs):
    """Each run's summaries, with the runs taking turns."""
    return zip(*([inflight(f"run --headless {run}") for run in runs] for _ in range(REPEATS)))


def median(summaries, key, figure="mean"):
    return statistics.median(summary[key][figure] for summary in summaries)


def rows(path):
    with open(path) as file:
        return list(csv.DictReader(line for line in file if not line.startswith("#")))


def held_out_loads():
    folder = os.path.join(SCRATCH.name, "loads")
    subprocess.run([sys.executable, os.path.join(os.path.dirname(__file__), "loads.py"), folder], check=True)
    return sorted(glob.glob(f"{folder}/*.csv"))


def print_pacers(runs):
    for pacer in dict.fromkeys(run["pacer"] for run in runs):
        own = [run for run in runs if run["pacer"] == pacer]
        queued = [run["queued_ms"]["mean"] for run in own]
        print(f"  {pacer or 'unpaced':17} worst throughput {100 * min(run['throughput'] for run in own):5.1f}%,",
              f"queued {statistics.mean(queued):.3f} ms; by load", *(f"{ms:.2f}" for ms in queued))


def print_agreement(name, real, model):
    fps, latency = model["fps"] / real["fps"], model["latency_ms"]["mean"] / real["latency_ms"]["mean"]
    print(f"  simulator against this device, {name}: fps {100 * (fps - 1):+.1f}%, latency {100 * (latency - 1):+.1f}%")


def overlap():
    ms = 5 if DEVICE["software"] else 4
    idle, fences = inflight(
        f"compare --workload none --modes wait-idle,fences --cpu-ms {ms} --gpu-ms {ms} --frames 300 --repeats {REPEATS}"
    )
    print(f"{ms} + {ms} ms: wait-idle {idle['frame_ms']['mean']:.3f} ms, fences {fences['frame_ms']['mean']:.3f} ms a frame:",
          f"{fences['fps'] / idle['fps']:.3f}x; clock error {fences['clock_error_ms'] * 1e3:.1f} us")


def latency():
    work = "--cpu-ms 1 --gpu-ms 4 --frames 500"
    runs = inflight(f"compare --workload none --modes wait-idle,per-image,fences,paced,late-latch {work} --repeats {REPEATS}")
    for run in runs:
        print(f"1 + 4 ms, {run['mode']}, {run['frames_in_flight']} in flight: frame {run['frame_ms']['mean']:.3f} ms,",
              f"latency {run['latency_ms']['mean']:.3f} ms, from input {run['input_latency_ms']['mean']:.3f} ms")
        print_agreement(run["mode"], run, inflight(f"simulate --mode {run['mode']} {work}"))


def added_load():
    asked = [0.5, 1, 4, 16, 50]
    for ms, summaries in zip(asked, interleaved(*(f"--workload none --gpu-ms {ms} --frames 10" for ms in asked))):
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
          *(f"{key} {summary[key]['mean']:.3f}" for key in ("cpu_ms", "gpu_ms", "compose_ms")))


def launch():
    """From starting the process to the first frame's row in the capture, with no shader cache."""
    target = [] if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY") else ["--headless"]
    times = []
    for _ in range(REPEATS):
        folder = tempfile.mkdtemp(dir=SCRATCH.name)
        path = os.path.join(folder, "frames.csv")
        open(path, "w").close()
        command = [PROGRAM, "run", *target, "--frames", "1", "--csv", path]
        begin = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, "XDG_CACHE_HOME": folder})
        while process.poll() is None and not rows(path):
            time.sleep(0.01)
        times.append(time.monotonic() - begin)
        if process.wait() != 0:
            sys.exit("the run failed")
    print(f"launch to first frame, {'headless' if target else 'in a window'}: {statistics.median(times):.2f} s")


def display():
    for hz, work in [(60, "--cpu-ms 3 --gpu-ms 6"), (144, "--cpu-ms 1.5 --gpu-ms 3")]:
        modes = "--workload none --modes fences,paced,late-latch --repeats 1"
        for run in inflight(f"compare {modes} {work} --jitter 30 --refresh {hz} --frames 1000"):
            print(f"virtual {hz} Hz, {work}, 30% jitter, {run['mode']}: display latency",
                  f"{run['display_latency_ms']['mean']:.2f} ms, missed {100 * run['missed_refreshes']:.2f}%")


def cap():
    path = os.path.join(SCRATCH.name, "cap.csv")
    for hz in (60, 144, 1000):
        before, begin = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        inflight(f"run --headless --workload none --fps-cap {hz} --seconds 12 --csv", path)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cores = (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / (time.monotonic() - begin)
        starts = [float(row["start_ms"]) for row in rows(path) if row["warmup"] == "0"]
        errors = sorted(1e3 * abs(later - earlier - 1e3 / hz) for earlier, later in zip(starts, starts[1:]))
        print(f"cap of {hz}: interval error p50 {errors[len(errors) // 2]:.2f} us, p99 {errors[len(errors) * 99 // 100]:.2f} us;",
              f"the whole process uses {100 * cores:.0f}% of a core")


def pacers():
    loads, length = held_out_loads(), f"--frames {os.environ.get('FRAMES', 1000)}"
    real = inflight(f"compare --workload none --pacers --repeats 1 {length} --load", *loads)
    print("held-out loads on this device:", *map(os.path.basename, loads))
    print_pacers(real)
    for run, model in zip(real, inflight(f"compare --simulate --pacers {length} --load", *loads)):
        if run["pacer"] in (None, "inflight"):
            print_agreement(f"{os.path.basename(run['load_file'])}, {run['mode']}", run, model)


def game_loads(*kinds):
    shared = os.environ.get("INFLIGHT_SHARED")
    return [f"{shared}/cases/pacer/game-{game}{kind}.csv" for kind in kinds for game in (1, 2)] if shared else []


def games():
    if not (loads := game_loads("-parts", "-together")):
        return print("games: n/a without INFLIGHT_SHARED")
    print("noisy games on this device:", *map(os.path.basename, loads))
    print_pacers(inflight(f"compare --workload none --pacers --repeats 1 --frames {os.environ.get('FRAMES', 1000)} --load", *loads))


def simulator():
    sets = {"held-out": held_out_loads()}
    if shared := os.environ.get("INFLIGHT_SHARED"):
        sets["reference"] = sorted(glob.glob(f"{shared}/loads/*.csv"))
    for load in game_loads("", "-parts", "-together"):
        print(f"{os.path.basename(load)} on the simulator:")
        print_pacers(inflight("compare --simulate --pacers --load", load))
    for name, loads in sets.items():
        print(f"{name} loads on the simulator:")
        print_pacers(inflight("compare --simulate --pacers --load", *loads))
        for budget in (0.25, 0.5, 1.4, 2, 4):
            print(f"  budget {budget}:", end="")
            print_pacers(inflight(f"compare --simulate --modes fences,paced --budget {budget} --load", *loads)[1::2])

    def seconds(mode):
        begin = time.monotonic()
        inflight(f"simulate --mode {mode} --cpu-ms 1 --gpu-ms 4 --jitter 20 --frames 1000000")
        return time.monotonic() - begin

    fences, paced = map(statistics.median, zip(*((seconds("fences"), seconds("paced")) for _ in range(REPEATS))))
    print(f"a million frames: fences {fences:.2f} s, paced {paced:.2f} s, so the pacer takes {paced - fences:.2f} us a frame")


STEPS = 20


def beside_torch(name, arguments, operations, gigabytes=None):
    """Times a workload's step and the fastest of PyTorch's `operations` in turns, both STEPS in a row."""
    import torch

    def torch_us(operation):
        times = []
        for _ in range(60):
            begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            begin.record()
            for _ in range(STEPS):
                operation()
            end.record()
            end.synchronize()
            times.append(1e3 * begin.elapsed_time(end) / STEPS)
        return statistics.median(times[30:])

    def our_us():
        return 1e3 * inflight(f"run --headless {arguments} --steps {STEPS} --frames 30")["gpu_step_ms"]["p50"] / STEPS

    ours, theirs = map(statistics.median, zip(*((our_us(), min(map(torch_us, operations))) for _ in range(REPEATS))))
    rates = f" ({1e6 * gigabytes / ours:.0f} against {1e6 * gigabytes / theirs:.0f} GB/s)" if gigabytes else ""
    print(f"{name}: {ours:.1f} us, PyTorch {theirs:.1f} us: {theirs / ours:.2f} of its speed{rates}")


def kernels():
    try:
        import torch
    except ImportError:
        return print("kernels: n/a without PyTorch")
    if not torch.cuda.is_available():
        return print("kernels: n/a without a GPU for PyTorch")
    for log in (24, 28):
        x, y = torch.rand(2, 1 << log, device="cuda")
        beside_torch(f"saxpy of 2^{log}", f"--workload saxpy --size {1 << log}", [lambda: y.add_(x, alpha=0.01)], 12e-9 * (1 << log))
    for log in (4, 10, 16, 20, 22):
        signal = torch.randn(1 << 24 - log, 1 << log, dtype=torch.complex64, device="cuda")
        beside_torch(f"{len(signal)} FFTs of 2^{log}", f"--workload fft --size {1 << log}", [lambda: torch.fft.fft(signal)])
    for percent in (0, 100):
        values = (torch.rand(3, 1 << 24, device="cuda").mean(0) * 255.99).int()
        values[torch.rand(1 << 24, device="cuda") < percent / 100] = 128
        floats = values.float()
        operations = [lambda: torch.bincount(values, minlength=256), lambda: torch.histc(floats, 256, 0, 256)]
        beside_torch(f"histogram of 2^24, {percent}% contention", f"--workload histogram --contention {percent}", operations)


def queues():
    # A small target, so that the graphics queue's work is compute and not the picture.
    base = "--workload stream --resolution 64x64 --frames 400"
    alone = inflight(f"run --headless {base} --mode wait-idle --steps {STEPS}")
    transfers = sum(alone["stages_ms"][queue]["p50"] for queue in ("upload", "download"))
    step = alone["gpu_step_ms"]["p50"] / STEPS
    for balance in (f"--gpu-ms {max(0, transfers - step):.3f}", f"--steps {max(1, round(transfers / step))}", ""):
        modes = "--modes wait-idle,fences,paced --frames-in-flight 3"
        runs = inflight(f"compare {base} {modes} {balance} --cpu-ms 0 --repeats {REPEATS}")
        print(f"stream of {alone['size']} {balance}:")
        for run in runs:
            print(f"  {run['mode']}: {run['frame_ms']['mean']:.3f} ms a frame, {run['fps'] / runs[0]['fps']:.2f}x,",
                  f"latency {run['latency_ms']['mean']:.2f} ms, queued {run['queued_ms']['mean']:.2f} ms;",
                  *(f"{queue} {times['p50']:.3f}" for queue, times in run["stages_ms"].items() if times))
    for work in ("--gpu-ms 0 --frames 50", "--gpu-ms 1 --frames 50"):
        one, two = inflight(f"compare --modes timeline,async-compute --cpu-ms 0 {work} --repeats {REPEATS}")
        print(f"particles {work}: timeline {one['frame_ms']['mean']:.3f} ms, async-compute {two['frame_ms']['mean']:.3f} ms,",
              f"{two['fps'] / one['fps']:.2f}x")


BENCHMARKS = {run.__name__: run for run in (overlap, latency, added_load, overlay, scene, launch, display, cap, pacers, games, simulator,
                                            kernels, queues)}
if not BENCHMARKS.keys() >= set(sys.argv[2:]):
    sys.exit(f"the benchmarks are: {' '.join(BENCHMARKS)}")
DEVICE = inflight("run --headless --workload none --frames 1")
print(f"{DEVICE['device']}, {DEVICE['driver']} ({DEVICE['device_type']}), {os.cpu_count()} cores")
for name in sys.argv[2:] or BENCHMARKS:
    BENCHMARKS[name]()
