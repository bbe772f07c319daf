name: ctxbench
description: Gate an agent's context compaction with `ctxbench check` or `ctxbench audit`, and write the job summary.
branding: {icon: minimize-2, color: blue}

inputs:
  command:
    description: "`check` or `audit`."
    default: check
  traces:
    description: For `check`, the traces or logs, one path on each line. The default is the built-in synthetic sessions.
  baseline:
    description: For `check`, the baseline's file.
  policy:
    description: Policy specs, one on each line. The default is the config file's.
  agent:
    description: Real agents, one NAME=COMMAND on each line. ctxbench runs each COMMAND, so never build one from a pull request's text.
  route:
    description: Routes, one on each line.
  window:
    description: The window, such as 128k.
  arguments:
    description: Any other arguments, one on each line and without quotes, such as `--agent-timeout=5m`.
  working-directory:
    description: Where to run, and to look for ctxbench.yaml.
    default: .

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false # it can only key on files in the workspace

    - name: Build ctxbench
      shell: bash
      run: GOWORK=off go build -C "$GITHUB_ACTION_PATH" -trimpath -o "$RUNNER_TEMP/ctxbench-action/" ./cmd/ctxbench

    # Inputs reach the script only as variables, so the shell never reads one as code.
    - name: Run ctxbench
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TRACES: ${{ inputs.traces }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_ROUTE: ${{ inputs.route }}
        INPUT_WINDOW: ${{ inputs.window }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" "$RUNNER_TEMP/ctxbench-action/ctxbench"
