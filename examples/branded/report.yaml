# A house style for the credit example. Run examples/credit/build.py first, and then:
#
#   reportgen render examples/credit/build/report --config examples/branded/report.yaml --out examples/branded/build
#
# `render` reads only title, card and output. The same keys work in a config for `run`.
card: card.md

output:
  template: committee_paper
  templates: templates
  logo: logo.svg
  accent: "#0b6e4f"
  paper: letter
  footer: Confidential · for the model risk committee
