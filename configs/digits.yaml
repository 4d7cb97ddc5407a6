version: 1
description: Handwritten digits. Naive Bayes assumes independent columns, which PCA provides.
data: sklearn:digits
target: target
models: [naive-bayes, linear]
image_shape: [8, 8]
