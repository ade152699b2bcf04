"""Writes the pacer's held-out loads into a folder. The pacer is not tuned to them."""

import math
import os
import random
import sys

FRAMES = 2000
rng = random.Random(20270102)


def noisy(ms, share):
    return max(0.0, rng.gauss(ms, ms * share))


def triangle(frame, period):
    return abs(2 * (frame % period) / period - 1)


LOADS = {
    "fast": lambda n: (noisy(0.6, 0.04), noisy(2.0, 0.03)),
    "slow": lambda n: (noisy(6, 0.03), noisy(16, 0.02)),
    "ramps": lambda n: (noisy(1.5, 0.03), noisy(3 + 7 * triangle(n, 500), 0.02)),
    "every-fourth": lambda n: (noisy(1.2, 0.03), noisy(8 if n % 4 == 0 else 5, 0.02)),
    "wave": lambda n: (noisy(2, 0.03), noisy(7 + 1.5 * math.sin(2 * math.pi * n / 24), 0.02)),
    "cpu-tick": lambda n: (noisy(4 if n % 30 == 0 else 1.5, 0.03), noisy(6, 0.02)),
    "long-tail": lambda n: (noisy(1.5, 0.03), 5.5 + rng.lognormvariate(-1.5, 1.0)),
    "swapping": lambda n: (noisy(7 if n // 150 % 2 else 2, 0.03), noisy(3 if n // 150 % 2 else 6, 0.03)),
}

os.makedirs(sys.argv[1], exist_ok=True)
for name, cost in LOADS.items():
    with open(os.path.join(sys.argv[1], f"{name}.csv"), "w") as file:
        file.write("cpu_ms,gpu_ms\n")
        file.writelines("%.3f,%.3f\n" % cost(frame) for frame in range(FRAMES))
