//! An agent in a throwaway folder, with one playbook that has every field.

use runbook_playbook::{Agent, Approver, Decision, Request, Result};
use runbook_tests::Folder;

pub(crate) const ID: &str = "security.close_port";
pub(crate) const FILE: &str = "playbooks/close/playbook.yaml";

pub(crate) const AGENT: &str = "\
identity:
  name: keeper
playbooks:
  can_trigger: true
  can_generate_candidate: true
  owned_playbook_ids:
    - security.close_port
  context:
    context_descriptions: [the open ports]
    supported_context_types: [ports]
  target_language: rust
";

pub(crate) const PLAYBOOK: &str = "\
schema_version: 1
playbook_id: security.close_port
name: close-port
display_name: Close a port
status: active
owner:
  team: platform
  contact: platform@example.test
purpose: Close a port.
description: >
  Closes a port that
  should not be open.
classification:
  domain: security
  trigger_type: finding
  trigger_conditions:
    finding_category: open_port
    severity: [HIGH, CRITICAL]
  safety_class: remediation
context:
  context_descriptions: [the host]
  supported_context_types: [hosts]
  declared_context_builders: [security.host]
tool_access:
  readonly_tools:
    allowed_tool_classes: [port_read]
    execution_locations: [client]
  write_tools:
    allowed_tool_classes: [port_write]
    requires_human_approval: true
steps:
  - step_id: look
    type: read
    tool_class: port_read
    description: List the ports
  - step_id: close
    type: write
    tool_class: port_write
    depends_on: [look]
    required: true
    on_failure: abort
    rollback_step: reopen
  - step_id: verify
    type: read
    tool_class: port_read
    depends_on: [close]
    on_failure: continue
  - step_id: reopen
    type: write
    tool_class: port_write
    depends_on: look
    is_rollback: true
policy:
  requires_human_review_for: [close]
  blast_radius:
    restarts_required: false
    downtime_expected: false
    reversible: true
    rollback_available: true
  prohibited_actions: [drop_host]
evidence:
  captures: [before_state, after_state, api_calls, approval_record]
  output_type: execution_record
versioning:
  version: 1.10
";

pub(crate) fn package() -> Folder {
    let folder = Folder::empty();
    folder.write("agent.yaml", AGENT).write(FILE, PLAYBOOK);
    folder
}

pub(crate) fn agent(folder: &Folder) -> Agent {
    Agent::load(folder.root()).unwrap().home(folder.path("home"))
}

/// Gives a fixed answer.
pub(crate) struct Says(pub(crate) Decision);

impl Approver for Says {
    async fn decide(&self, _: &Request<'_>) -> Result<Decision> {
        Ok(self.0.clone())
    }
}

pub(crate) fn yes() -> Says {
    Says(Decision::approve("the approver"))
}
