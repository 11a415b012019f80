# Save as .github/workflows/model.yml. requirements.txt lists your model's libraries, and reportgen by its git URL.
name: Model report

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
          pip install -r requirements.txt
          echo "NUMBA_CACHE_DIR=$HOME/.cache/numba" >>"$GITHUB_ENV"
          pip freeze >installed.txt

      # Compiled kernels and templates. The key changes with any package's version, and with reportgen's commit.
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/numba
            ~/.cache/reportgen
          key: reportgen-${{ env.pythonLocation }}-${{ hashFiles('installed.txt') }}

      # The markdown format is added to the job's summary page. A failed gate fails this step.
      - name: Check the model
        run: reportgen run report.yaml --out report --format html,pdf,markdown
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report

      # Commit the reports that you want in the site's history under history/.
      - name: Build the site
        if: github.event_name == 'push'
        run: reportgen site history report --out public
      - uses: actions/upload-pages-artifact@v5
        if: github.event_name == 'push'
        with:
          path: public

  # A Pages site can be public even where its repository is private. Set the variable PUBLISH_REPORTS to true to deploy.
  pages:
    if: github.event_name == 'push' && vars.PUBLISH_REPORTS == 'true'
    needs: report
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v5
