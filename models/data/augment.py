"""Changes of light, colour and camera that leave labels where they are."""

import cv2
import numpy as np
from numpy.random import Generator

GREY = np.full((3, 3), 1 / 3)


def recolour(image: np.ndarray, rng: Generator, strength: float = 1.0) -> np.ndarray:
    """Random hue, saturation, white balance, exposure and gamma."""
    hue = cv2.Rodrigues(np.full(3, rng.normal(0, 0.14 * strength)))[0]
    saturation = np.exp(rng.normal(0, 0.3 * strength))
    gain = np.exp(rng.normal(0, 0.25 * strength) + rng.normal(0, 0.06 * strength, 3))
    mix = gain[:, None] * (GREY + saturation * (hue - GREY))
    shifted = cv2.transform(image, np.c_[mix, np.full(3, rng.normal(0, 8 * strength))])
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2 * strength))
    return cv2.LUT(shifted, curve.round().astype(np.uint8))


def ripen(image: np.ndarray, rng: Generator) -> np.ndarray:
    """All gold, with no dark gaps: how a ripe canopy looks from the side."""
    light = np.log(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) + np.float32(rng.uniform(10, 50)))
    around = cv2.blur(light, (int(rng.integers(20, 70)),) * 2)
    light -= rng.uniform(0.3, 1) * around
    level = (light - light.mean()) / (light.std() + 1e-3) * rng.uniform(22, 45) + rng.uniform(
        120, 175
    )
    ramp = np.linspace(0, 1, 256)[:, None] ** [
        rng.uniform(1.5, 3.2),
        rng.uniform(0.95, 1.25),
        rng.uniform(0.45, 0.8),
    ]
    return cv2.applyColorMap(
        level.clip(0, 255).astype(np.uint8), (255 * ramp[:, None]).astype(np.uint8)
    )


def distort(image: np.ndarray, rng: Generator) -> np.ndarray:
    """One of the harsher changes of Gibbs et al. 2019."""
    height, width = image.shape[:2]
    image = image.copy()
    match rng.integers(7):
        case 0:  # auto-contrast
            cv2.normalize(image, image, 0, 255, cv2.NORM_MINMAX)
        case 1:  # swapped channels
            image = np.ascontiguousarray(image[..., rng.permutation(3)])
        case 2:  # one channel only
            image[:] = image[..., [rng.integers(3)]]
        case 3:  # a small convolution
            kernel = rng.normal(0, 0.15, (3, 3))
            kernel[1, 1] += 1 - kernel.sum()
            image = cv2.filter2D(image, -1, kernel)
        case 4:  # erasing, in patches too small to hide an ear
            for left, top in rng.integers((width, height), size=(12, 2)):
                image[top : top + 12, left : left + 12] = rng.integers(256, size=3)
        case 5:  # pixelation
            image = cv2.resize(
                np.ascontiguousarray(image[::2, ::2]),
                (width, height),
                interpolation=cv2.INTER_NEAREST,
            )
        case 6:  # salt and pepper
            spots = rng.random((height, width))
            image[spots < 0.01], image[spots > 0.99] = 0, 255
    return image


def streak(image: np.ndarray, rng: Generator, length_px: float) -> np.ndarray:
    """Motion blur, in any direction."""
    middle, turn = int(length_px / 2) + 1, rng.uniform(0, np.pi)
    reach = (length_px / 2 * np.array([np.cos(turn), np.sin(turn)])).round().astype(int)
    kernel = np.zeros((2 * middle + 1,) * 2, np.float32)
    cv2.line(kernel, (middle - reach).tolist(), (middle + reach).tolist(), (1,))
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def degrade(image: np.ndarray, rng: Generator, share: float = 0.25) -> np.ndarray:
    """Blur or sharpening, sensor noise and JPEG, each on about `share` of images."""
    if rng.random() < 1.5 * share:
        sigma_x, sigma_y = rng.uniform(0.3, 1.2, 2)
        blurred = cv2.GaussianBlur(image, (5, 5), sigmaX=sigma_x, sigmaY=sigma_y)
        image = blurred if rng.random() < 0.7 else cv2.addWeighted(image, 2, blurred, -1, 0)
    if rng.random() < share:
        noise = rng.integers(0, 256, image.shape, np.uint8)
        amount = rng.uniform(0.01, 0.08)
        image = cv2.addWeighted(image, 1, noise, amount, -127.5 * amount)
    if rng.random() < share:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return image
