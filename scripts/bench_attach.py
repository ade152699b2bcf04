"""The benchmarks of `inflight attach`. scripts/bench-attach runs this."""

import csv
import glob
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

INFLIGHT = Path(sys.argv[1]).resolve()
SUBJECT = INFLIGHT.parent / "examples/attach_subject"
FOLDER = tempfile.TemporaryDirectory()
SCRATCH = Path(FOLDER.name)
LIBRARIES = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), "/usr/lib/*", "/usr/lib/*/mangohud"]
PATIENCE_S = 60
# The frames at a run's start that are left out, in which the pacer learns.
WARMUP = 150
HZ = 144


def run(*command, **variables):
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=PATIENCE_S, env=os.environ | variables
    )
    # Mesa's overlay layer crashes under the stand-in loader, though only after the figures are out.
    is_foreign = "FAULTY_LOADER_LAYER" in variables and done.stdout
    if (done.returncode and not is_foreign) or "the layer is off" in done.stderr:
        raise RuntimeError(f"{command}: status {done.returncode}\n{done.stderr[-1500:]}")
    return done.stdout


def attach(*options):
    return [INFLIGHT, "attach", "--summary", SCRATCH / "summary.json", *options, "--"]


def summary():
    return json.loads((SCRATCH / "summary.json").read_text())


def rows(path):
    with open(path) as file:
        return list(csv.DictReader(line for line in file if not line.startswith("#")))


def library(name):
    return next(path for folder in LIBRARIES if folder for path in glob.glob(f"{folder}/{name}"))


def emulated(plan, *command, **variables):
    script = Path(__file__).with_name("emulated-display")
    loader = str(INFLIGHT.parent / "examples/libfaulty_loader.so")
    return run(script, plan, "--", *command, FAULTY_LOADER=loader, FAULTY_LOADER_FOLDER=str(SCRATCH), **variables)


def mangohud(config=""):
    return {"FAULTY_LOADER_LAYER": library("libMangoHud.so") + ":overlay_GetInstanceProcAddr", "MANGOHUD_CONFIG": config}


def table(title, head, body):
    print(f"\n{title}\n\n| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|", flush=True)
    for row in body:
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |", flush=True)


def groups_for(gpu_ms):
    groups = 1000
    for _ in range(4):
        frame_ms = json.loads(run(SUBJECT, "compute", "frames=40", "cpu_ms=0", f"groups={groups}"))["median_frame_ms"]
        groups = min(int(groups * gpu_ms / frame_ms), 16_000_000)
        if abs(frame_ms / gpu_ms - 1) < 0.03:
            break
    return f"groups={groups}"


def overhead():
    def case(name, *arguments):
        runs = [[json.loads(run(*prefix, SUBJECT, *arguments)) for prefix in ([], attach())] for _ in range(3)]
        figure = lambda key: [median(pair[side][key] for pair in runs) for side in (0, 1)]
        (frame, layered), (submit, layered_submit) = figure("median_frame_ms"), figure("submit_us")
        return name, frame, layered - frame, submit, layered_submit - submit

    load = groups_for(4)
    cases = [
        ("1 + 4 ms", "compute", "frames=300", "cpu_ms=1", load),
        ("1 + 4 ms, one in flight", "compute", "frames=250", "cpu_ms=1", "depth=1", load),
        ("0.2 ms, 8 empty submits", "compute", "frames=1500", "cpu_ms=0.2", "submits=8"),
    ]
    head = ["Loop", "Frame, ms", "Added, ms", "Submit, µs", "Added, µs"]
    table("Measuring only: medians of three interleaved pairs", head, (case(*own) for own in cases))


def hud():
    layers = [
        ("none", [], {}),
        ("inflight, no HUD", attach("--overlay", "off"), {}),
        ("inflight", attach(), {}),
        ("MangoHud", [], mangohud()),
        ("Mesa's overlay", [], {"FAULTY_LOADER_LAYER": library("libVkLayer_MESA_overlay.so") + ":vkGetInstanceProcAddr"}),
    ]

    def case(name, prefix, variables):
        # The display outruns the loop, so that no call blocks.
        figures = json.loads(emulated("display=2000", *prefix, SUBJECT, "fence-first", "frames=1500", "cpu_ms=1", **variables))
        return name, figures["submit_us"], figures["present_us"], (figures["frame_ms"] - 1) * 1e3

    head = ["Layer", "Submit, µs", "Present, µs", "All of a frame but its 1 ms of work, µs"]
    table("CPU time on the program's thread, emulated display", head, (case(*own) for own in layers))


def demo():
    def case(mode, *more):
        own, layered = SCRATCH / "own.csv", SCRATCH / "layered.csv"
        options = ["--headless", "--workload", "none", "--cpu-ms", 1, "--gpu-ms", 4, "--frames", 300, "--json", "--csv", own]
        verdict = json.loads(run(*attach("--csv", layered), INFLIGHT, "run", "--mode", mode, *more, *options))["verdict"]
        ours, layers = ([float(row["gpu_ms"]) + float(row["compose_ms"]) for row in rows(path)] for path in (own, layered))
        # The layer also sees the submits before and after the run, so the rows are aligned by their best fit.
        fits = (sorted(abs(a - b) * 1e3 for a, b in zip(ours[-250:], layers[-250 - after :])) for after in range(8))
        apart = min(fits, key=median)
        return mode, apart[int(0.95 * len(apart))], verdict, summary()["verdict"], " ".join(summary()["advice"])

    head = ["Mode", "GPU times apart, p95, µs", "Its verdict", "The layer's", "Advice"]
    table("The demo under the layer", head, (case(*own) for own in [["wait-idle"], ["per-image"], ["fences"]]))


def peers():
    def case(name):
        steady = [os.environ["PEERS"], "steady", name]
        side = run(*steady).strip()
        alone, paced = (json.loads(run(*prefix, *steady, side)) for prefix in ([], attach("--pace")))
        return name, alone["frame_ms"], alone["latency_ms"], paced["latency_ms"], 100 * alone["frame_ms"] / paced["frame_ms"]

    head = ["Library", "Frame, ms", "Latency, ms", "With --pace, ms", "Rate, %"]
    table("Unchanged loops by their own clocks", head, map(case, ["ash", "wgpu", "vulkano", "blade"]))


def shown(starts_ns=None):
    """The last window's rate, and its mean time from each start, or else each present's return, to the display."""
    presents = rows(SCRATCH / "presents.csv")
    presents = sorted((row for row in presents if row["swapchain"] == presents[-1]["swapchain"]), key=lambda row: int(row["present"]))
    starts_ns = starts_ns or [int(row["presented_ns"]) for row in presents]
    pairs = [(start, int(row["shown_ns"])) for start, row in list(zip(starts_ns, presents))[WARMUP:-5] if row["shown_ns"]]
    return 1e9 * (len(pairs) - 1) / (pairs[-1][1] - pairs[0][1]), mean(at - start for start, at in pairs) / 1e6


def styles():
    load = groups_for(2)

    def case(style):
        figures = []
        for prefix in [], attach("--pace", "--overlay", "off"):
            inputs = json.loads(emulated(f"display={HZ}", *prefix, SUBJECT, style, "frames=400", "cpu_ms=1", load))["inputs_ns"]
            figures += shown(inputs)
        return style, *figures, summary()["frames_held_after"] or summary()["not_paced"]

    head = ["Style", "fps", "Input to display, ms", "Paced: fps", "Paced: ms", "Held after"]
    names = ["acquire-first", "fence-first", "submit-thread", "two-windows"]
    table(f"Programs that log their input, 1 + 2 ms, emulated {HZ} Hz", head, map(case, names))


def cube():
    def case(name, prefix, variables):
        emulated("display=60", *prefix, "vkcube", "--c", 360, **variables)
        return name, *shown(), (summary()["display_latency_ms"] or {}).get("mean", "n/a") if prefix else "n/a"

    layers = [("unpaced", attach(), {}), ("--pace", attach("--pace"), {}), ("MangoHud, cap 59", [], mangohud("fps_limit=59"))]
    head = ["Layer", "fps", "Present to display, ms", "Start to display, ms"]
    table("vkcube, emulated 60 Hz", head, (case(*own) for own in layers))


def mutter():
    variables = {"XDG_RUNTIME_DIR": str(SCRATCH), "HOME": str(SCRATCH), "WAYLAND_DISPLAY": "bench"}
    command = "dbus-run-session mutter --headless --wayland --no-x11 --virtual-monitor 640x480@60 --wayland-display bench"
    server = subprocess.Popen(
        command.split(), env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )

    def case(name, *options):
        run(*attach("--overlay", "off", *options), "vkcube-wayland", "--c", 480, "--width", 200, "--height", 200, **variables)
        latency = summary()["display_latency_ms"] or {}
        return name, summary()["fps"], latency.get("mean", "n/a"), latency.get("p50", "n/a"), summary()["missed_refreshes"]

    try:
        while not (SCRATCH / "bench").exists() and server.poll() is None:
            time.sleep(0.1)
        cases = [["unpaced"], ["--pace", "--pace"], ["--fps-cap 59", "--fps-cap", 59]]
        table("vkcube-wayland on Mutter, 60 Hz", ["", "fps", "Display latency, ms", "p50", "Missed"], (case(*own) for own in cases))
    finally:
        os.killpg(server.pid, 15)


failed = False
for benchmark in [overhead, hud, demo, peers, styles, cube, mutter]:
    if benchmark.__name__ in sys.argv[2:] or len(sys.argv) == 2:
        try:
            benchmark()
        except (RuntimeError, subprocess.TimeoutExpired) as error:
            print(f"{benchmark.__name__} failed: {error}", flush=True)
            failed = True
sys.exit(failed)
