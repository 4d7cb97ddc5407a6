import numpy as np
import pandas as pd
from large_tables import save

from eigenflow.config import Config
from eigenflow.sources.addresses import open_source
from eigenflow.streaming.pieces import cut
from eigenflow.streaming.ranks import order_statistics
from eigenflow.streaming.schema import ChunkSchema


def test_every_rank_is_exact_whatever_the_sample(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"smooth": rng.standard_cauchy(3000), "tied": rng.poisson(1, 3000) * 1.0})
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    config = Config(data=save(frame, tmp_path))
    pieces = cut(open_source(config))
    known = {name: np.sort(frame[name].dropna()) for name in frame}
    wanted = {name: {*range(0, len(v), 97), len(v) - 1} for name, v in known.items()}

    found = order_statistics(
        wanted, frame[:8], ChunkSchema.guess(pieces, config), lambda _, work: map(work, pieces)
    )

    assert found == {name: {rank: known[name][rank] for rank in wanted[name]} for name in frame}
