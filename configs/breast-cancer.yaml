version: 1
description: Wisconsin diagnostic breast cancer, bundled with scikit-learn. Needs no network.
data: sklearn:breast_cancer
target: target
models: [linear, knn, naive-bayes]
