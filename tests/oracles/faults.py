"""The faults that involve no chance, applied to a whole episode's observations at once."""

import numpy as np


def broken(observations, faults, space):
    """`observations` is [step, sensor], and row 0 is the reset's."""
    for fault in faults:
        good, observations = observations, observations.copy()
        start, stop = fault.get("start", 0), min(fault.get("stop", len(good)), len(good))
        for sensor in np.atleast_1d(fault["sensor"]):
            for step in range(start, stop):
                reading = _reading(fault, good[:, sensor], step, start)
                observations[step, sensor] = np.clip(reading, space.low[sensor], space.high[sensor])
    return observations


def _reading(fault, good, step, start):
    match fault["kind"]:
        case "stuck":
            return fault.get("value", 0)
        case "frozen":
            return good[max(start - 1, 0)]
        case "bias":
            return good[step] + fault["value"]
        case "gain":
            return good[step] * fault["value"]
        case "drift":
            return good[step] + fault["value"] * (step - start + 1)
        case "delay":
            return good[max(step - fault["steps"], 0)]
    raise NotImplementedError(fault["kind"])
