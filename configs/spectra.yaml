version: 2
description: Generated near-infrared spectra, not measured ones. SNV, then PCA against PLS.
data: generated:spectra
target: content
steps: [snv]
models: [linear]
reducers: [pls]
