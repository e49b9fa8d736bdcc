# Copy to .github/workflows/. It needs the secret TYPEFORM_ACCESS_TOKEN, and the variable
# CDP_INDEX_SOURCE: what pip should install, such as a git URL with a commit.
# With the secret POSTHOG_PERSONAL_API_KEY it syncs PostHog too. Delete a step that you do not use.
name: Sync feedback

on:
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:

permissions:
  contents: write

concurrency:
  group: sync-feedback

jobs:
  sync:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.CDP_INDEX_SOURCE }}
      - run: cdp-index ingest typeform --all
        env:
          TYPEFORM_ACCESS_TOKEN: ${{ secrets.TYPEFORM_ACCESS_TOKEN }}
      - name: Sync PostHog, if it has a key
        if: ${{ !cancelled() }}
        run: test -z "$POSTHOG_PERSONAL_API_KEY" || cdp-index ingest posthog --all
        env:
          POSTHOG_PERSONAL_API_KEY: ${{ secrets.POSTHOG_PERSONAL_API_KEY }}
      # One source's failure should not lose what the others brought.
      - name: Commit the snapshots
        if: ${{ !cancelled() }}
        run: |
          git add --all
          git diff --cached --quiet && exit 0
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git commit --message "Sync feedback"
          git pull --rebase
          git push
