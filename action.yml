name: profctl compare
description: Compares the speed of a change with its base, and keeps the verdict in one comment.
inputs:
  command:
    description: The program to time. It is split into words as a shell would, and no shell runs it.
    default: ""
  workloads:
    description: In place of a command, workloads of profctl.json, with spaces between them.
    default: ""
  build:
    description: The shell command that builds each side.
    default: ""
  base:
    description: The commit to compare with. By default the pull request's base, or what a push replaced.
    default: ""
  flags:
    description: More flags for profctl compare, such as "--threshold 5% --alloc".
    default: ""
  working-directory:
    description: Where in the checkout to run.
    default: .
  name:
    description: The comment's title. Steps with different names keep different comments.
    default: ""
  token:
    description: Writes the comment. When it is empty there is none.
    default: ${{ github.token }}
  archive:
    description: The URL or path of profctl's archive. Without it profctl comes from the PATH, or is built.
    default: ""
  sha256:
    description: The checksum that the archive must have.
    default: ""
outputs:
  status:
    description: The exit status of profctl compare.
    value: ${{ steps.compare.outputs.status }}
  report:
    description: The path of the report, in Markdown.
    value: ${{ steps.compare.outputs.report }}
runs:
  using: composite
  steps:
    # Inputs go through the environment, so that none of them becomes part of this command.
    - id: compare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: python3 "$GITHUB_ACTION_PATH/ci/compare.py" github
      env:
        PROFCTL_COMMAND: ${{ inputs.command }}
        PROFCTL_WORKLOADS: ${{ inputs.workloads }}
        PROFCTL_BUILD: ${{ inputs.build }}
        PROFCTL_BASE: ${{ inputs.base }}
        PROFCTL_FLAGS: ${{ inputs.flags }}
        PROFCTL_NAME: ${{ inputs.name }}
        PROFCTL_TOKEN: ${{ inputs.token }}
        PROFCTL_ARCHIVE: ${{ inputs.archive }}
        PROFCTL_SHA256: ${{ inputs.sha256 }}
