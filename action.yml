name: poolfit
description: Check a repository's node pools, or compare a pull request with its base branch.
inputs:
  command:
    description: check, or diff to fail only on an Error that the change brings.
    default: check
  path:
    description: The folder to read, from the top of the repository.
    default: .
  base:
    description: The branch, tag or commit that diff compares with. By default the pull request's base.
    default: ${{ github.event.pull_request.base.sha || github.event.repository.default_branch }}
  snapshot:
    description: A file from poolfit snapshot, with which diff also compares.
    default: ""
  arguments:
    description: Further arguments, with spaces or new lines between them. No shell reads them.
    default: ""
  sarif:
    description: A file to which check also writes its findings as SARIF.
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install poolfit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/poolfit"
        PIP_CONSTRAINT="$GITHUB_ACTION_PATH/constraints.txt" "$RUNNER_TEMP/poolfit/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Run poolfit
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        FOLDER: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        SNAPSHOT: ${{ inputs.snapshot }}
        ARGUMENTS: ${{ inputs.arguments }}
        SARIF: ${{ inputs.sarif }}
      run: |
        poolfit="$RUNNER_TEMP/poolfit/bin/poolfit"
        read -r -d '' -a arguments <<< "$ARGUMENTS" || true
        case "$COMMAND" in
          check)
            if [ -n "$SARIF" ]; then
              # The next run gives the exit code.
              "$poolfit" check -f "$FOLDER" "${arguments[@]}" -o sarif > "$RUNNER_TEMP/poolfit.sarif" || true
              mkdir -p -- "$(dirname -- "$SARIF")"
              mv -- "$RUNNER_TEMP/poolfit.sarif" "$SARIF"
            fi
            "$poolfit" check -f "$FOLDER" "${arguments[@]}" -o github
            ;;
          diff)
            before="$(mktemp -d "$RUNNER_TEMP/base.XXXXXX")"
            # A full history stays one.
            depth=()
            if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=(--depth=1); fi
            git fetch --quiet --no-tags "${depth[@]}" origin -- "$BASE"
            git worktree add --quiet --detach "$before" FETCH_HEAD
            trap 'git worktree remove --force "$before"' EXIT
            mkdir -p "$before/$FOLDER"
            code=0
            compare() {
              "$poolfit" diff "$@" --with "$FOLDER" "${arguments[@]}" -o markdown | tee -a "$GITHUB_STEP_SUMMARY" || code=$(($? > code ? $? : code))
            }
            if [ -n "$SNAPSHOT" ]; then compare -f "$SNAPSHOT"; fi
            compare -f "$before/$FOLDER" --prune
            exit "$code"
            ;;
          *)
            echo "::error::The input command must be check or diff."
            exit 2
            ;;
        esac
