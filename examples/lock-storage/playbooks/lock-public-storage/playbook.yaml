schema_version: 1
playbook_id: security.lock_public_storage
name: lock-public-storage
display_name: Lock public files
status: active
owner: { team: platform, contact: platform@example.test }
purpose: Keep other users out of the files in a folder.
description: Finds each file that anyone can read, and takes away all that others may do with it.

classification:
  domain: security
  trigger_type: explicit
  safety_class: remediation

tool_access:
  readonly_tools: { allowed_tool_classes: [file_read] }
  write_tools: { allowed_tool_classes: [file_write] }

steps:
  - step_id: snapshot_before
    type: read
    tool_class: file_read
    description: Find the files that anyone can read

  - step_id: lock
    type: write
    tool_class: file_write
    description: Take away the permissions of others
    depends_on: [snapshot_before]
    rollback_step: restore

  - step_id: verify_after
    type: read
    tool_class: file_read
    description: See that none is left
    depends_on: [lock]

  - step_id: restore
    type: write
    tool_class: file_write
    description: Give each file its old mode
    depends_on: [snapshot_before]
    is_rollback: true

policy:
  blast_radius:
    restarts_required: false
    downtime_expected: false
    reversible: true
    rollback_available: true
  prohibited_actions: [delete_file]

versioning: { version: 1.0.0 }
