"""Measures a box's shadow, as the black box-shadow that darkens its surroundings most nearly alike."""

from functools import cache
from itertools import product

import numpy as np

from dsh_patcher.match import tolerances
from dsh_patcher.match.boxes import FAINTEST_EDGE, profile
from dsh_patcher.match.geometry import SIDES, Rect
from dsh_patcher.match.pictures import LUMA, Array, as_hex

SHADOW_REACH = 80  # px
_DARKEST_BACKDROP = 96  # levels; on anything darker, too little of a shadow shows
_OFFSETS_ACROSS, _OFFSETS_DOWN = (0, 4, 12, 24, 40), (0, 1, 2, 4, 6, 8, 12, 16, 20, 24, 32, 40, 60)
_BLURS, _SPREADS = (2, 4, 8, 12, 16, 24, 32, 48, 64), (0, -4, -10, -24)


def shade_around(pixels: Array, rect: Rect, backdrop: Array) -> Array:
    """By side and distance, the levels by which a shadow would darken white. NaN where something else lies."""
    shades = np.full((4, SHADOW_REACH), np.nan)
    for side in SIDES:
        brightness = profile(pixels, rect, side, 2, SHADOW_REACH + 2) @ LUMA
        steps = np.abs(np.diff(brightness))
        is_edge = steps > 2 * FAINTEST_EDGE + np.minimum.accumulate(np.r_[2 * FAINTEST_EDGE, steps[:-1]]) * 2
        free = brightness[: max(1, int(np.argmax(np.r_[is_edge, True])) - 3)]
        has_faded = len(free) > 24 and np.ptp(free[-16:]) < 1.5
        lit = float(free[-1] if has_faded else backdrop @ LUMA)
        fades = has_faded or free[-1] > free[0] + 2  # unlike a neighbour that touches the box
        is_smooth = (np.maximum.accumulate(free) - free).max() < tolerances.SHADOW and free.min() > lit / 2
        if lit > _DARKEST_BACKDROP and fades and is_smooth:
            shades[side, : len(free)] = 255 * (1 - free / lit).clip(0)
    return shades


@cache
def _models() -> tuple[Array, Array]:
    """Usual shadows, and the share of each that shows at each side and distance."""
    choices = np.array([*product(_OFFSETS_ACROSS, _OFFSETS_DOWN, _BLURS, _SPREADS)], np.float32)
    across, down, blur, spread = choices.T[..., None, None]
    reach = spread + across * np.array([-1, 0, 1, 0])[:, None] + down * np.array([0, -1, 0, 1])[:, None]
    beyond = (np.arange(SHADOW_REACH) + 2.5 - reach) / blur
    return choices.astype(int), (1 / (1 + np.exp(np.clip(3.4 * beyond, -30, 30)))).astype(np.float32)  # near a Gaussian


def fit_shadow(shades: Array) -> tuple[str, Array]:
    """As CSS, and its own shades."""
    is_seen = ~np.isnan(shades)
    if np.nan_to_num(shades).max() < tolerances.SHADOW:
        return "none", np.zeros_like(shades)
    choices, models = _models()
    seen, squares = models[:, is_seen], np.square(models[:, is_seen]).sum(axis=1) + 1e-6
    alphas = (seen @ shades[is_seen] / squares).clip(0, 150)
    errors = np.square(alphas[:, None] * seen - shades[is_seen]).mean(axis=1)
    best = (
        errors * (1 + (choices[:, 0] > 0) + (choices[:, 3] < 0) / 4) + choices[:, 0] / 10
    ).argmin()  # plain ones first
    fitted = alphas[best] * models[best] * is_seen
    css = "{}px {}px {}px {}px ".format(*choices[best]) + as_hex(np.array([0, 0, 0, alphas[best]]))
    return "none" if fitted.max() < tolerances.SHADOW else css, fitted
