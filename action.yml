name: mcp-assay
description: Tests an MCP server, gateway or sandbox with harmless payloads, and keeps the report.

inputs:
  command:
    description: scan, lab, sandbox or inspect.
    default: scan
  args:
    description: >-
      What follows the command, such as "-- node server.js". Quotes group words, and nothing is
      expanded.
    default: ''
  working-directory:
    description: Where the command runs. The target sees this folder, read-only.
    default: .
  output:
    description: The folder for the report, from the working directory.
    default: assay-report
  fail-on:
    description: The lowest severity that fails the job.
    default: medium
  baseline:
    description: A file of accepted findings.
    default: ''
  location:
    description: The file of your repository to which SARIF pins findings that have no file.
    default: ''
  artifact:
    description: The name of the artifact that keeps the report. Empty keeps none.
    default: mcp-assay-report

outputs:
  exit-code:
    description: 0 passed, 1 findings, 2 bad usage or input, 3 could not test.
    value: ${{ steps.assay.outputs.exit-code }}
  report:
    description: The folder with findings.json, report.html, results.sarif and junit.xml.
    value: ${{ steps.assay.outputs.report }}
  sarif:
    description: The SARIF file, for github/codeql-action/upload-sarif. Empty if there is none.
    value: ${{ steps.assay.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: assay
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/run"'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_LOCATION: ${{ inputs.location }}
    - if: inputs.artifact != '' && steps.assay.outputs.report != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.assay.outputs.report }}
    # Last, so that the report is kept when the gate fails.
    - shell: bash
      run: exit "$EXIT_CODE"
      env:
        EXIT_CODE: ${{ steps.assay.outputs.exit-code }}
