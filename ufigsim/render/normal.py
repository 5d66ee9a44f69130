"""Standard normal numbers from a loop that vectorises: SplitMix64 bits through the Box-Muller transform."""

import math

import numpy as np

from ufigsim.kernels.jit import helper

_F = np.float32


@helper
def fill_normal(key: int, first: int, out: np.ndarray) -> None:
    """Fill `out`, of even length, from stream `key`, using its counters from `first` to `first + len(out) / 2`."""
    half = len(out) // 2
    cosines, sines = out[:half], out[half:]
    for i in range(half):
        bits = _split_mix(np.uint64(key) + np.uint64(first + i) * np.uint64(0x9E3779B97F4A7C15))
        uniform = (_F(np.int32(bits >> np.uint64(33))) + _F(0.5)) * _F(2.0**-31)
        radius = math.sqrt(max(_F(-2) * _log(uniform), _F(0)))
        cosine, sine = _circle(_F(np.int32(bits & np.uint64(0xFFFFFFFF))) * _F(math.pi / 2**32))
        cosines[i], sines[i] = radius * cosine, radius * sine


@helper
def _split_mix(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea & Flood 2014, with Stafford's constants)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@helper
def _log(value: np.float32) -> np.float32:
    """Natural logarithm, as the exponent's bits plus the series of 2 artanh for the rest."""
    bits = _F(value).view(np.int32)
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> 23)  # leaves a factor within sqrt(2) of one
    factor = np.int32(bits - np.int32(exponent << 23)).view(_F)
    ratio = (factor - _F(1)) / (factor + _F(1))
    square = ratio * ratio
    series = _F(2) + square * (_F(2 / 3) + square * (_F(2 / 5) + square * _F(2 / 7)))
    return _F(exponent) * _F(math.log(2)) + ratio * series


@helper
def _circle(half_angle: np.float32) -> tuple[np.float32, np.float32]:
    """Cosine and sine of twice an angle within pi / 2 of zero, by Taylor series."""
    s = half_angle * half_angle
    sine = half_angle * (_F(1) + s * (_F(-1 / 6) + s * (_F(1 / 120) + s * (_F(-1 / 5040) + s * _F(1 / 362880)))))
    cosine = _F(1) + s * (_F(-1 / 2) + s * (_F(1 / 24) + s * (_F(-1 / 720) + s * _F(1 / 40320))))
    return cosine * cosine - sine * sine, _F(2) * sine * cosine
