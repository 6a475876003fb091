# docs/gate.md describes it. It has never run on GitHub; a test runs its script.
name: nndyno gate
description: Times or scores each changed model against its version on the base branch, and fails the job on a regression.

inputs:
  against:
    description: The revision to compare with. It is fetched if the clone lacks it. By default, the base of what was checked out.
    default: ""
  models:
    description: Files or folders, one on each line. By default, those in nndyno.toml.
    default: ""
  fail-if-slower:
    description: The limit on latency, such as 3%. By default, the one in nndyno.toml.
    default: ""
  flags:
    description: More flags, one on each line, as in --dim=sequence_length=128.
    default: ""
  command:
    description: bench, generate for language models, or eval for quality.
    default: bench
  working-directory:
    description: The folder in which nndyno runs.
    default: .
  program:
    description: The path of an installed nndyno. By default, the action builds its own, which takes several minutes.
    default: ""

outputs:
  result:
    description: The path of the result document.
    value: ${{ steps.gate.outputs.result }}
  report:
    description: The path of the HTML report.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env: # never in the script's text, where a branch's name could run as a command
        GATE_AGAINST: ${{ inputs.against }}
        GATE_EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        GATE_EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
        GATE_MODELS: ${{ inputs.models }}
        GATE_FAIL_IF_SLOWER: ${{ inputs.fail-if-slower }}
        GATE_FLAGS: ${{ inputs.flags }}
        GATE_COMMAND: ${{ inputs.command }}
        GATE_PROGRAM: ${{ inputs.program }}
      run: '"$GITHUB_ACTION_PATH/tools/action/gate"'
