name: citeprobe
description: >-
  Checks the references in drafts, and shows the findings as code scanning alerts.
  The job needs the permission `security-events: write`. Set other options as CITEPROBE_<OPTION> in the step's `env`.

inputs:
  files:
    description: The drafts or folders to check, one a line.
    required: true
  fail-on:
    description: "The least severity that fails the step: slip, error or fabricated."
    default: slip

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      name: Install citeprobe-lite
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/citeprobe"
        commands="$RUNNER_TEMP/citeprobe/bin"
        if [ ! -d "$commands" ]; then commands="$RUNNER_TEMP/citeprobe/Scripts"; fi
        "$commands/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH/packaging/lite"
        echo "command=$commands/citeprobe" >> "$GITHUB_OUTPUT"

    - id: check
      name: Check the references
      shell: bash
      env:
        COMMAND: ${{ steps.install.outputs.command }}
        FILES: ${{ inputs.files }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: |
        paths=()
        while read -r file; do
          if [ -n "$file" ]; then paths+=("$file"); fi
        done <<< "$FILES"
        sarif="$RUNNER_TEMP/citeprobe.sarif"
        code=0
        "$COMMAND" check --format sarif --fail-on "$FAIL_ON" -- "${paths[@]}" > "$sarif" || code=$?
        echo "code=$code" >> "$GITHUB_OUTPUT"
        # Bad usage leaves no report to upload.
        if [ -s "$sarif" ]; then echo "sarif=$sarif" >> "$GITHUB_OUTPUT"; fi

    - if: steps.check.outputs.sarif
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}
        category: citeprobe

    - id: finish
      name: Pass or fail
      shell: bash
      env:
        CODE: ${{ steps.check.outputs.code }}
      run: |
        case "$CODE" in
          0) ;;
          1) echo "::error::citeprobe found faults in the references. See the code scanning alerts." ;;
          3) echo "::error::The check is incomplete: a service did not answer, or no reference could be checked." ;;
          *) echo "::error::citeprobe could not read a file, or was given a bad option." ;;
        esac
        exit "$CODE"
