version: 2
description: Handwritten digits. PCA lifts naive Bayes only until that is tuned; try --no-tune.
data: sklearn:digits
target: target
models: [naive-bayes, linear]
image_shape: [8, 8]
