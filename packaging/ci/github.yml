# For .github/workflows/. Replace OWNER with the account that holds your copy of mcp-assay.
name: mcp-assay
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  scan:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: npm ci
      - id: assay
        uses: OWNER/mcp-assay@main
        with:
          args: -- node server.js {workspace}
          location: server.js
      - if: ${{ !cancelled() && steps.assay.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.assay.outputs.sarif }}
          category: mcp-assay
