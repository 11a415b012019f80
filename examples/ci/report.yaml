# The config that the pipelines in this folder run. Put it beside your model and data, and change the names.
title: Loan default model
model:
  path: model.joblib
  positive_class: bad
data:
  test: test.csv
  train: train.csv # for overfitting, drift, leaked rows and the background of SHAP
  target: status
baseline: champion.joblib # the model in service; or the report.json made for it
suite: [performance, permutation_importance, partial_dependence]
card:
  owner: Retail credit risk
  intended_use: Ranks applications for manual review.
gates:
  - { metric: roc_auc, min: 0.75 }
  - { metric: roc_auc, max_drop: 0.01 }
  - { metric: accuracy, by: job, max_gap: 0.15 }
  - { feature: income, direction: decreasing }
  - { findings: critical }
  - { card: [owner, intended_use] }
