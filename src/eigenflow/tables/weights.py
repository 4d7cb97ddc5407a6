"""Row weights, from the column that holds them."""

import numpy as np

from eigenflow.errors import InputError


def check_weights(name: str, values: np.ndarray) -> None:
    """Refuse what no row may weigh. Words and infinite values arrive as NaN."""
    if np.isnan(values).any():
        raise InputError(
            f"weights: column {name!r} has cells that are blank, infinite or no numbers. "
            "Give each row a weight; 0 makes it count for nothing."
        )
    if (values < 0).any():
        raise InputError(
            f"weights: column {name!r} holds {values.min():g}, but no weight may be negative. "
            "Correct it, or choose another column."
        )


def read_weights(name: str, values: np.ndarray) -> np.ndarray:
    """The weights of all rows of a study."""
    check_weights(name, values)
    if not values.any():
        raise InputError(f"weights: column {name!r} is 0 in every row. Choose another column.")
    return np.array(values)
