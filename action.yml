name: cdp-index
description: Check a knowledge base, and put what a pull request does to memory in the job's summary.

inputs:
  base:
    description: The branch of origin to compare with. By default, the pull request's base.
    default: ${{ github.base_ref }}
  check-arguments:
    description: More arguments for `cdp-index check`, between spaces, such as `--conflicts`.
    default: ""
  working-directory:
    description: The folder to run in.
    default: "."

runs:
  using: composite
  # Inputs reach a script through its environment, never as part of its text.
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install cdp-index
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I keeps a venv.py in the checkout from being run.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/cdp-index"
        "$RUNNER_TEMP/cdp-index/bin/pip" install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - id: review
      name: Summarise memory
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        GIT_TERMINAL_PROMPT: "0"
      run: |
        ref=
        if [ -n "$BASE" ]; then
          ref="refs/remotes/origin/$BASE"
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
            git fetch --quiet --no-tags --unshallow origin "+refs/heads/$BASE:$ref" || true
          elif ! git show-ref --quiet --verify "$ref"; then
            git fetch --quiet --no-tags origin "+refs/heads/$BASE:$ref" || true
          fi
          if ! git merge-base "$ref" HEAD >/dev/null; then
            echo "::warning::The base branch could not be fetched, so the summary has no diff." \
              "Check its name, or check out with fetch-depth: 0."
            ref=
          fi
        fi
        "$RUNNER_TEMP/cdp-index/bin/cdp-index" memory review --markdown ${ref:+"$ref"} \
          >>"$GITHUB_STEP_SUMMARY"

    - id: check
      name: Check
      if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.check-arguments }}
      run: |
        set -o noglob
        # shellcheck disable=SC2086
        "$RUNNER_TEMP/cdp-index/bin/cdp-index" check --audience internal --format github $ARGUMENTS
