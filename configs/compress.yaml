version: 2
description: Handwritten digits, bundled with scikit-learn. How few components keep the accuracy?
data: sklearn:digits
target: target
goal: compress
models: [linear]
scaler: none
grids: {linear: {C: [0.001, 0.01]}}
image_shape: [8, 8]
