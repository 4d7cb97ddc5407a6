version: 2
description: Wisconsin diagnostic breast cancer, bundled with scikit-learn. Needs no network.
data: sklearn:breast_cancer
target: target
