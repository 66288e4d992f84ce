playbooks:
  can_trigger: true
  owned_playbook_ids: [data.retire_plan]
