"""Made-up tables for the examples. They are the same at every call, and measure nothing real."""

from collections.abc import Callable

import numpy as np
import pandas as pd


def spectra() -> pd.DataFrame:
    """120 mixtures at 200 wavelengths, with the `content` of one weak absorber among twelve.

    As in a powder, scattering gives each spectrum a gain and an offset of its own.
    """
    rng, rows, absorbers = np.random.default_rng(0), 120, 12
    wavelengths = np.arange(1100, 2500, 7)
    centres, widths = (
        rng.uniform(1100, 2500, (absorbers, 3, 1)),
        rng.uniform(25, 70, (absorbers, 3, 1)),
    )
    pure = np.exp(-(((wavelengths - centres) / widths) ** 2) / 2).sum(axis=1)
    pure[0] *= 0.15
    shares = rng.dirichlet(np.full(absorbers, 12.0), rows)
    absorbance = shares @ pure + wavelengths / 2500
    absorbance = absorbance * rng.lognormal(0, 0.2, (rows, 1)) + rng.normal(0, 0.1, (rows, 1))
    absorbance += rng.normal(0, 0.001, absorbance.shape)
    frame = pd.DataFrame(absorbance.round(5), columns=[f"nm_{nm}" for nm in wavelengths])
    return frame.assign(content=(100 * shares[:, 0]).round(2))


GENERATED: dict[str, Callable[[], pd.DataFrame]] = {"spectra": spectra}
