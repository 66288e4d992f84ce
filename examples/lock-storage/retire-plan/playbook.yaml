schema_version: 1
playbook_id: data.retire_plan
name: retire-plan
display_name: Retire a plan
status: active
owner: { team: billing, contact: billing@example.test }
purpose: Stop selling a plan.
description: Marks each plan as retired, and takes that back if the shop then fails its runbook.
classification: { domain: data, trigger_type: explicit, safety_class: remediation }

tool_access:
  readonly_tools: { allowed_tool_classes: [plan_read] }
  write_tools: { allowed_tool_classes: [plan_write] }

tools:
  - name: database
    class: plan_read
    command: [psql, -XqAtw, --set=ON_ERROR_STOP=1]
    stdin: SELECT format('%s on %s:%s', current_database(), :'HOST', :'PORT');
  - name: get_state
    class: plan_read
    command: [psql, -XqAtw, --set=ON_ERROR_STOP=1, "--set=plan={plan}"]
    stdin: SELECT state FROM plans WHERE name = :'plan';
  - name: set_state
    class: plan_write
    command: [psql, -XqAtw, --set=ON_ERROR_STOP=1, "--set=plan={plan}", "--set=state={state}"]
    stdin: UPDATE plans SET state = :'state' WHERE name = :'plan';

steps:
  - { step_id: where, type: read, tool: database }

  - step_id: snapshot
    type: read
    tool: get_state
    arguments: { plan: "{target}" }

  - step_id: retire
    type: write
    tool: set_state
    arguments: { plan: "{target}", state: retired }
    depends_on: [snapshot]
    rollback_step: restore

  - step_id: shop_works
    type: read
    verify: shop.plans
    depends_on: [retire]
    on_failure: rollback

  - step_id: restore
    type: write
    tool: set_state
    arguments: { plan: "{target}", state: "{snapshot}" }
    depends_on: [snapshot]
    is_rollback: true

policy:
  blast_radius:
    restarts_required: false
    downtime_expected: false
    reversible: true
    rollback_available: true

versioning: { version: 1.0.0 }
