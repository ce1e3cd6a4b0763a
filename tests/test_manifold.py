"""UMAP itself is run by the simulated notebooks, since importing it takes half a minute."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA

import psybandit as pb

FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)) * [5, 3, 1, 1])


def test_pca_matches_scikit_learn():
    np.testing.assert_allclose(pb.manifold.embed(FEATURES, "pca"), PCA(2).fit_transform(FEATURES), atol=1e-9)


@pytest.mark.parametrize("seed", [0, 1])
def test_an_oriented_embedding_faces_one_way_for_every_seed(seed):
    points = pb.manifold.orient(pb.manifold.embed(FEATURES, "tsne", seed=seed), -FEATURES[0], FEATURES[1])
    assert points["axis_1"].corr(FEATURES[0]) < -0.8
    assert points["axis_2"].corr(FEATURES[1]) > 0.5


def test_the_turning_point_of_a_v_is_at_its_bottom():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 5, 400)
    points = pd.DataFrame({"axis_1": x, "axis_2": np.abs(x - 1) + rng.normal(0, 0.1, 400)})
    slopes = pb.manifold.prefix_slopes(points)
    assert slopes.idxmin() == pytest.approx(1, abs=0.25)
    line = stats.linregress(*points.nsmallest(100, "axis_1").T.to_numpy())
    assert slopes.iloc[100 - 23] == pytest.approx(line.slope / line.stderr)


def test_a_turning_point_needs_enough_people():
    with pytest.raises(ValueError, match="at least 23 people, not 20"):
        pb.manifold.prefix_slopes(pd.DataFrame({"axis_1": range(20), "axis_2": range(20)}))
