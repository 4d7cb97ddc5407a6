"""Chains of pandas calls, held in stock parts so that they load where Eigenflow is not installed.

A chain learns nothing, and scikit-learn sees it as one function: `clone` copies it as it is, and
`set_output` does not reach into it.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

Call = Callable[[Any], Any]


def chain(*calls: Call) -> Call:
    """Each call on the result of the one before.

    >>> chain(method("strip"), method("split", maxsplit=1))(" a b c")
    ['a', 'b c']
    """
    steps = []
    for call in calls:
        # Chains are joined, not nested, as skops takes longer to save what lies deeper.
        if isinstance(inner := getattr(call, "__self__", None), Pipeline):
            steps += inner.named_steps.values()
        else:
            steps.append(FunctionTransformer(call).set_output(transform="default"))
    return Pipeline([(str(place), step) for place, step in enumerate(steps)]).transform


def side_by_side(*calls: Call) -> Call:
    """Each call on the same frame, with their frames joined."""
    return chain(repeat, partial(map, operator.call, calls), partial(pd.concat, axis=1))


def or_else(first: Call, second: Call) -> Call:
    """The frame that `first` gives, with that of `second` where it has missing values."""
    filler = chain(first, operator.attrgetter("fillna"))
    return chain(
        repeat, partial(map, operator.call, (filler, second)), partial(reduce, operator.call)
    )


def method(name: str, /, *arguments: Any, **keywords: Any) -> Call:
    """Calls a method of its input, with either kind of argument."""
    if not keywords:
        return operator.methodcaller(name, *arguments)
    # skops loses the keywords of a `methodcaller`.
    return chain(operator.attrgetter(name), partial(operator.call, **keywords))


def select(columns: Sequence[str]) -> Call:
    # skops stores an array as bytes, but a list as a page of JSON for each name.
    return operator.itemgetter(np.array(columns))


def transformer(call: Call, columns: Sequence[str]) -> FunctionTransformer:
    """A step whose `call` gives these columns, whichever it is given."""
    # scikit-learn passes the step and its input's names. `min` returns the first of equals.
    names = partial(min, np.array(columns), key=callable)
    return FunctionTransformer(call, feature_names_out=names).set_output(transform="default")
