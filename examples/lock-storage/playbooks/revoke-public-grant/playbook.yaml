schema_version: 1
playbook_id: security.revoke_public_grant
name: revoke-public-grant
display_name: Revoke grants to PUBLIC
status: active
owner: { team: platform, contact: platform@example.test }
purpose: Keep tables from being open to every role of a PostgreSQL server.
description: Lists what PUBLIC may do with each table and its columns, and revokes it table by table.

classification:
  domain: security
  trigger_type: finding
  trigger_conditions:
    finding_category: public_grant
    severity: [HIGH, CRITICAL]
  safety_class: remediation

context:
  context_descriptions: [the server and the database that psql reaches]
  declared_context_builders: [security.database]

tool_access:
  readonly_tools: { allowed_tool_classes: [grant_read] }
  write_tools: { allowed_tool_classes: [grant_write] }

steps:
  - step_id: snapshot_before
    type: read
    tool_class: grant_read
    description: List the privileges of PUBLIC

  - step_id: revoke
    type: write
    tool_class: grant_write
    description: Revoke them
    depends_on: [snapshot_before]
    rollback_step: grant_again

  - step_id: verify_after
    type: read
    tool_class: grant_read
    description: See that none is left
    depends_on: [revoke]

  - step_id: grant_again
    type: write
    tool_class: grant_write
    description: Grant what is now missing
    depends_on: [snapshot_before]
    is_rollback: true

policy:
  requires_human_review_for: [revoke]
  blast_radius:
    restarts_required: false
    downtime_expected: false
    reversible: true
    rollback_available: true
  prohibited_actions: [drop_table]

evidence:
  captures: [before_state, after_state, api_calls, approval_record]
  output_type: execution_record

versioning: { version: 1.0.0 }
