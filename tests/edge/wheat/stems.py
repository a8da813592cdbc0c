"""A truth that shares nothing with the tracker: bending stems under turbulent drag.

Each stem is an elastic cantilever that carries its leaves halfway up and its ear on top. Drag
grows with the square of the air's speed past them, and gives most of the damping. The true
frequency and damping are the lowest eigenvalue's, of the equations linearised in the mean wind.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

MASSES_KG = np.array([0.002, 0.002])
DRAG_KG_M = np.array([0.0002, 0.0007])  # half the air's density, times drag coefficient and area
BENDING = np.linalg.inv(np.array([[2, 5], [5, 16]]) / 48)  # of a cantilever, in units of EI / L³
INNER_FRICTION_S = 0.004
WIND_M_S, GUSTINESS, EDDY_HZ = 2.5, 0.3, 0.3
FIELD_M = 2.0
WIND_RATE_HZ, SETTLING_S = 60, 4


@dataclass(frozen=True)
class Stems:
    places: np.ndarray  # (stems, 2), as shares of the field's side
    offsets: np.ndarray  # (frames, stems, 2), with a standard deviation of 1 along the wind
    frequencies_hz: np.ndarray
    damping_ratios: np.ndarray


def _wind(rng, downwind_m, seconds):
    """(times, stems, 2): von Kármán's turbulence, part carried across the field and part local."""
    count = (seconds + 1) * WIND_RATE_HZ
    hertz = np.fft.rfftfreq(count, 1 / WIND_RATE_HZ)[:, None, None]
    shared, local = (
        rng.normal(size=(len(hertz), stems, 2, 2)) @ [1, 1j] for stems in (1, len(downwind_m))
    )
    carried = shared * np.exp(-2j * np.pi * hertz * downwind_m[:, None] / WIND_M_S)
    spectrum = (carried + 0.6 * local) * (1 + (hertz / EDDY_HZ) ** 2) ** (-5 / 12)
    gusts = np.fft.irfft(spectrum * (hertz > 0), count, axis=0)
    return WIND_M_S * ([1, 0] + GUSTINESS * gusts / gusts.std() * [1, 0.6])


@cache
def blown_stems(seed, count, seconds, fps=30, usual_hz=1.2):
    """The wind blows along x."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 1, (count, 2))
    rigidity = 0.028 * usual_hz**2 * np.exp(rng.normal(0, 0.3, count))
    stiffness = rigidity[:, None, None] * BENDING / MASSES_KG[:, None]
    drag = DRAG_KG_M / MASSES_KG * rng.uniform(0.6, 1.4, (count, 1))
    wind = _wind(rng, FIELD_M * places[:, 0], seconds + SETTLING_S)

    def change(time_s, state):
        bend, speed = state.reshape(2, count, 2, 2)  # each is (stems, masses, axes)
        index, part = divmod(time_s * WIND_RATE_HZ, 1)
        air = ((1 - part) * wind[int(index)] + part * wind[int(index) + 1])[:, None] - speed
        push = (drag * np.hypot(air[..., 0], air[..., 1]))[..., None] * air
        return np.append(speed, push - stiffness @ (bend + INNER_FRICTION_S * speed))

    times_s = SETTLING_S + np.arange(seconds * fps) / fps
    states = solve_ivp(change, (0, times_s[-1]), np.zeros(8 * count), "RK23", times_s, atol=1e-4).y
    tips = states.T.reshape(len(times_s), 2, count, 2, 2)[:, 0, :, 1]
    tips -= tips.mean(0)

    linear = np.zeros((count, 4, 4))
    linear[:, :2, 2:], linear[:, 2:, :2] = np.eye(2), -stiffness
    linear[:, 2:, 2:] = -INNER_FRICTION_S * stiffness - 2 * WIND_M_S * drag[..., None] * np.eye(2)
    roots = np.linalg.eigvals(linear)
    lowest = roots[np.arange(count), np.abs(roots).argmin(1)]
    rates = np.abs(lowest)
    return Stems(places, tips / tips[..., 0].std(), rates / (2 * np.pi), -lowest.real / rates)
