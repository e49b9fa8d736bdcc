# Copy to .github/workflows/. Replace OWNER with the account that holds your copy of cdp-index,
# and COMMIT with the commit to run.
name: Review memory

on: pull_request

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/cdp-index@COMMIT
