"""A batch of Kalman filters, one per ear: a damped oscillator around a fixed root, pushed by wind.

The state along each axis is position, velocity, the deflection that the wind is holding, and the
rest position. Both axes share a covariance. Lengths are in pixels.
"""

import math

import numpy as np

from edge.core.polylines import norms

POSITION, VELOCITY, PUSH, REST = range(4)
USUAL_HZ = 1.3  # the mean of sixteen cereal cultivars is 1.37 Hz
DAMPING_RATIO = 0.08  # usual for a cereal's stem
GUST_S = 0.35  # for which the wind's push stays much the same
FREQUENCY_MEMORY_S = 8.0  # about ten swings
ROOT_DRIFT_S = 50.0  # in which a growing or leaning stem may shift by a gust's deflection
LONGEST_STEP_S = 0.04  # for which three terms of the exponential series are enough
_PLACES = np.isin(range(4), (POSITION, REST))


class Oscillators:
    def __init__(self) -> None:
        self.state = np.zeros((0, 4, 2))
        self.covariance = np.zeros((0, 4, 4))
        # Running means of squared speed and squared acceleration, whose ratio gives a frequency.
        self._energy = np.zeros((0, 2))

    def add(self, positions: np.ndarray, wind_px2: float, jitter_px2: np.ndarray) -> None:
        """New ears start out swaying as the others do on average."""
        usual = self.state.sum(0) / max(len(self.state), 1)
        state = usual + (positions - usual[POSITION])[:, None] * _PLACES[:, None]
        sway = 3 * wind_px2  # resonance makes a swing larger than the push behind it
        covariance = np.diag([0, sway * (2 * np.pi * USUAL_HZ) ** 2, wind_px2, sway])
        covariance = covariance + jitter_px2[:, None, None] * _PLACES * _PLACES[:, None]
        self.state = np.concatenate([self.state, state])
        self.covariance = np.concatenate([self.covariance, covariance])
        self._energy = np.concatenate([self._energy, np.zeros((len(positions), 2))])

    def keep(self, kept: np.ndarray) -> None:
        self.state, self.covariance, self._energy = (
            part.compress(kept, 0) for part in (self.state, self.covariance, self._energy)
        )

    def _squared_rates(self) -> np.ndarray:
        usual = (2 * np.pi * USUAL_HZ) ** 2
        # A new ear has the usual frequency until it has moved for about a second.
        doubt = 0.15 * self._energy[:, 0].mean() + 1
        rates = (self._energy[:, 1] + doubt * usual) / (self._energy[:, 0] + doubt)
        return np.minimum(np.maximum(rates, usual / 4), usual * 4)  # within an octave

    def predict(self, elapsed_s: float, wind_px2: float) -> None:
        if not len(self.state) or elapsed_s <= 0:
            return
        steps = math.ceil(elapsed_s / LONGEST_STEP_S)
        step_s, stiffness = elapsed_s / steps, self._squared_rates()
        change = np.zeros_like(self.covariance)
        change[:, POSITION, VELOCITY] = step_s
        change[:, VELOCITY] = (step_s * stiffness)[:, None] * [-1, 0, 1, 1]
        change[:, VELOCITY, VELOCITY] = -2 * DAMPING_RATIO * np.sqrt(stiffness) * step_s
        change[:, PUSH, PUSH] = -step_s / GUST_S
        identity = np.eye(4)
        transition = identity + change + change @ change @ (identity / 2 + change / 6)
        transposed = np.ascontiguousarray(transition.transpose(0, 2, 1))
        rates = [0, 0, 2 / GUST_S, 1 / ROOT_DRIFT_S]
        noise = np.diag(rates) * wind_px2 * step_s
        for _ in range(steps):
            self.state = transition @ self.state
            self.covariance = transition @ self.covariance @ transposed + noise

    def correct(self, misses: np.ndarray, noise_px2: np.ndarray) -> np.ndarray:
        """Take in how far each ear was from its prediction. Gives the change of state."""
        reach = self.covariance[:, POSITION]
        gain = reach / (reach[:, POSITION] + noise_px2)[:, None]
        change = np.einsum("ei,ej->eij", gain, misses)
        self.state += change
        self.covariance -= np.einsum("ei,ej->eij", gain, reach)
        return change

    def swing_speeds(self) -> np.ndarray:
        """Each ear's speed were all its energy motion, so that it holds at a turning point."""
        strain = norms(self.state[:, POSITION] - self.state[:, REST] - self.state[:, PUSH])
        return np.hypot(norms(self.state[:, VELOCITY]), 2 * np.pi * USUAL_HZ * strain)

    def learn_frequencies(self, trusted: np.ndarray, elapsed_s: float) -> None:
        strain = self.state[:, POSITION] - self.state[:, REST] - self.state[:, PUSH]
        motion = np.array([norms(self.state[:, VELOCITY]), self._squared_rates() * norms(strain)])
        rate = trusted * min(elapsed_s / FREQUENCY_MEMORY_S, 1)
        self._energy += (motion.T**2 - self._energy) * rate[:, None]
