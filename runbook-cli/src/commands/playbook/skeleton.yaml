# As it stands, this makes each target file private. Put your own tools and steps in its place.
schema_version: 1
playbook_id: $ID
name: $NAME
display_name: $NAME
status: active
owner: { team: your team, contact: how to reach it }
purpose: Make files private.
description: Takes from everyone but its owner the right to use each file.
classification: { domain: $DOMAIN, trigger_type: explicit, safety_class: remediation }

tool_access:
  readonly_tools: { allowed_tool_classes: [file_read] }
  write_tools: { allowed_tool_classes: [file_write] }

tools:
  - name: mode
    class: file_read
    # chmod follows a symbolic link, so -L reads the mode of the file that it changes.
    # On macOS: [stat, -L, -f, "%Lp", --, "{path}"]
    command: [stat, -L, -c, "%a", --, "{path}"]
  - name: chmod
    class: file_write
    command: [chmod, --, "{mode}", "{path}"]

steps:
  - step_id: snapshot
    type: read
    tool: mode
    arguments: { path: "{target}" }

  - step_id: change
    type: write
    tool: chmod
    arguments: { path: "{target}", mode: go-rwx }
    depends_on: [snapshot]
    rollback_step: restore

  # - step_id: check
  #   type: read
  #   verify: the.id-of-a-runbook
  #   depends_on: [change]
  #   on_failure: rollback

  - step_id: restore
    type: write
    tool: chmod
    arguments: { path: "{target}", mode: "{snapshot}" }
    depends_on: [snapshot]
    is_rollback: true

policy:
  blast_radius:
    restarts_required: false
    downtime_expected: false
    reversible: true
    rollback_available: true

versioning: { version: 0.1.0 }
