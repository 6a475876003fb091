# Copy this to .github/workflows, and put nndyno's OWNER/REPO@REF in place of ./ below.
name: Models

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      - id: gate
        uses: ./
        with:
          models: models/
          fail-if-slower: 3%
          flags: |
            --fail-if-more-memory=5%
            --dim=sequence_length=128
      - if: always() && steps.gate.outputs.report
        uses: actions/upload-artifact@v5
        with:
          name: nndyno-report
          path: ${{ steps.gate.outputs.report }}
