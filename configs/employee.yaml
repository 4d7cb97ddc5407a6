version: 2
description: Who leaves? Download Employee.csv from Kaggle (tejashvi14) and pass it with --data.
target: LeaveOrNot
drop_first: true
components: 7
models: [linear, tree, forest]
