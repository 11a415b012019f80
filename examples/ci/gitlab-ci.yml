# Save as .gitlab-ci.yml. requirements.txt lists your model's libraries, and reportgen by its git URL.
variables:
  XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache # pip's downloads, and reportgen's compiled templates

default:
  image: python:3.12
  cache:
    key:
      files: [requirements.txt]
    paths: [.cache/]
  before_script:
    - apt-get update
    - apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
    - pip install -r requirements.txt
    # Tree models' compiled kernels. The folder changes with any package's version, and with reportgen's commit.
    - export NUMBA_CACHE_DIR="$XDG_CACHE_HOME/numba/$(pip freeze | sha256sum | cut -c1-16)"

# Each gate shows as a test in the merge request. A failed gate fails the job.
report:
  stage: test
  script:
    - reportgen run report.yaml --out report --format html,pdf,junit,metrics
  artifacts:
    when: always
    expose_as: Model report
    paths:
      - report/
    reports:
      junit: report/junit.xml
      metrics: report/metrics.txt

# Commit the reports that you want in the site's history under history/.
# Check who may read your Pages site, then set the variable PUBLISH_REPORTS to true.
pages:
  stage: deploy
  needs: [report]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $PUBLISH_REPORTS == "true"
  script:
    - reportgen verify report --model model.joblib --data test.csv --train train.csv
    - reportgen site history report --out public
  artifacts:
    paths:
      - public/
