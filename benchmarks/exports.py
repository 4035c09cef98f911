"""The size of each exported champion, and its time a step: python -m benchmarks.exports"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

from trainers import Network, load_champion
from trainers.champion import SHIPPED
from trainers.export.formats import c_files, onnx_files

_MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "controller.h"

int main(void) {
    static float seen[1000][CONTROLLER_OBSERVATIONS], action[CONTROLLER_ACTIONS];
    static controller_state state;
    for (int step = 0; step < 1000; step++)
        for (int i = 0; i < CONTROLLER_OBSERVATIONS; i++) seen[step][i] = rand() / (float)RAND_MAX;
    controller_reset(&state, 0);
    clock_t began = clock();
    for (int step = 0; step < 200000; step++) controller_act(&state, seen[step % 1000], 1, action);
    printf("%zu %f", sizeof state, 1e9 * (clock() - began) / CLOCKS_PER_SEC / 200000);
}
"""


def in_c(files: dict[str, bytes]) -> str:
    with tempfile.TemporaryDirectory() as folder:

        def run(line: str) -> list[str]:
            return subprocess.check_output(line.split(), cwd=folder, text=True).split()

        for name, data in (files | {"main.c": _MAIN.encode()}).items():
            Path(folder, name).write_bytes(data)
        run("gcc -std=c99 -O2 -c controller.c")
        run("gcc -std=c99 -O2 main.c controller.o -o main -lm")
        code, (state, nanoseconds) = run("size controller.o")[-3], run("./main")
    return f"{int(code) / 1e3:.1f} kB | {int(state):,} B | {float(nanoseconds):,.0f} ns"


def in_onnx(model: bytes) -> str:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    given = {each.name: np.ones((1, each.shape[1]), np.float32) for each in session.get_inputs()}
    began = time.process_time()
    for _ in range(10_000):
        session.run(None, given)
    return f"{len(model) / 1e3:.1f} kB, {(time.process_time() - began) * 100:.0f} µs"


if __name__ == "__main__":
    print("| champion | code and tables | state | a step | ONNX |\n|---|---|---|---|---|")
    for name in SHIPPED:
        champion = load_champion(name)
        neural = isinstance(champion.controller, Network)
        onnx = in_onnx(*onnx_files(champion, True, None).values()) if neural else ""
        print(f"| `{name}` | {in_c(c_files(champion, True, None))} | {onnx} |")
