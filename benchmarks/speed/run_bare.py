"""A process that prints the latency of a jitted 2x128 network, with NumPy inputs and outputs."""

import json
import time

import jax
import numpy as np

CALL_COUNT = 20_000
LAYER_SHAPES = (4, 128), (128, 128), (128, 2)


@jax.jit
def apply_network(layers, activations):
    for weights, biases in layers[:-1]:
        activations = jax.nn.relu(activations @ weights + biases)
    return activations @ layers[-1][0] + layers[-1][1]


def main():
    layers = jax.device_put(
        [(np.ones(shape, np.float32), np.ones(shape[1], np.float32)) for shape in LAYER_SHAPES]
    )
    observation = np.ones(4, np.float32)
    apply_network(layers, observation)
    start = time.process_time()
    for _ in range(CALL_COUNT):
        np.asarray(apply_network(layers, observation))
    print(json.dumps({"microseconds": (time.process_time() - start) / CALL_COUNT * 1e6}))


if __name__ == "__main__":
    main()
