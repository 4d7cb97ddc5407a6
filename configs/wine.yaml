version: 2
description: Red wine quality (Cortez, Cerdeira, Almeida, Matos and Reis 2009). Is a wine good?
data: https://archive.ics.uci.edu/ml/machine-learning-databases/wine-quality/winequality-red.csv
target: quality
threshold: 6
variance: 0.85
models: [linear]
controls: true
