"""The time loops of Keras's GRU and LSTM, and their gradients, in NumPy.

TensorFlow's loop spends most of its time on a CPU between operations. Here both directions
advance together, and each gate is one contiguous block that stays in the cache.

Shapes: `gates` is (time, gate, direction, row, unit), and comes in holding the projected inputs.
`kernel` is (gate, direction, unit, unit) and `bias` (gate, direction, 1, unit). States are
(time, direction, row, unit).
"""

from collections.abc import Callable

import numpy as np

from hushwire.arrays import Floats

Backward = Callable[[Floats], tuple[Floats, Floats, Floats]]
"""From the states' gradient to those of the three arguments. Call it once: it reuses `gates`."""
Cell = Callable[[Floats, Floats, Floats], tuple[Floats, Backward]]


def _sigmoid(values: Floats) -> None:
    """In place, by way of tanh, which NumPy vectorises and which cannot overflow."""
    values *= 0.5
    np.tanh(values, out=values)
    values *= 0.5
    values += 0.5


def _history(gates: Floats) -> Floats:
    """Room for a state before the first step, which is zero, and after every step."""
    history = np.empty((len(gates) + 1, *gates.shape[2:]), np.float32)
    history[0] = 0
    return history


def gru(gates: Floats, kernel: Floats, bias: Floats) -> tuple[Floats, Backward]:
    """Only the candidate's `bias` is read. The caller adds the others to the inputs."""
    states, echoes = _history(gates), _history(gates)
    for step, gate in enumerate(gates):
        update, reset, candidate = gate
        recurrent = states[step] @ kernel
        gate[:2] += recurrent[:2]
        _sigmoid(gate[:2])
        candidate += reset * np.add(recurrent[2], bias[2], out=echoes[step])
        np.tanh(candidate, out=candidate)
        np.add(candidate, update * (states[step] - candidate), out=states[step + 1])

    def backward(d_states: Floats) -> tuple[Floats, Floats, Floats]:
        transposed = np.ascontiguousarray(kernel.swapaxes(2, 3))
        d_kernel, d_state, d_echoes = map(np.zeros_like, (kernel, states[0], states[0]))
        for step in reversed(range(len(gates))):
            update, reset, candidate = gate = gates[step]
            d_state += d_states[step]
            kept = d_state * update
            d_state -= kept
            d_candidate = d_state * (1 - candidate * candidate)
            update *= d_state * (states[step] - candidate)
            d_echo = np.multiply(d_candidate, reset, out=candidate)
            np.multiply(d_echo * echoes[step], 1 - reset, out=reset)
            d_echoes += d_echo
            d_kernel += states[step].swapaxes(1, 2) @ gate
            d_state = kept + (gate @ transposed).sum(axis=0)
            candidate[:] = d_candidate
        d_bias = np.zeros_like(bias)
        d_bias[2] = d_echoes.sum(axis=1, keepdims=True)
        return gates, d_kernel, d_bias

    return states[1:], backward


def lstm(gates: Floats, kernel: Floats, bias: Floats) -> tuple[Floats, Backward]:
    """`bias` is not read. The caller adds it to the inputs."""
    states, memories = _history(gates), _history(gates)
    for step, gate in enumerate(gates):
        admit, keep, candidate, emit = gate
        gate += states[step] @ kernel
        _sigmoid(gate[:2])
        _sigmoid(emit)
        np.tanh(candidate, out=candidate)
        np.add(keep * memories[step], admit * candidate, out=memories[step + 1])
        np.multiply(emit, np.tanh(memories[step + 1]), out=states[step + 1])

    def backward(d_states: Floats) -> tuple[Floats, Floats, Floats]:
        transposed = np.ascontiguousarray(kernel.swapaxes(2, 3))
        d_kernel, d_state, d_memory = map(np.zeros_like, (kernel, states[0], states[0]))
        for step in reversed(range(len(gates))):
            admit, keep, candidate, emit = gate = gates[step]
            d_state += d_states[step]
            d_memory += d_state * (emit - states[step + 1] * np.tanh(memories[step + 1]))
            np.multiply(d_state * states[step + 1], 1 - emit, out=emit)
            admitted = d_memory * admit
            np.multiply(admitted * candidate, 1 - admit, out=admit)
            np.multiply(admitted, 1 - candidate * candidate, out=candidate)
            d_memory *= keep
            np.multiply(d_memory * memories[step], 1 - keep, out=keep)
            d_kernel += states[step].swapaxes(1, 2) @ gate
            d_state = (gate @ transposed).sum(axis=0)
        return gates, d_kernel, np.zeros_like(bias)

    return states[1:], backward
