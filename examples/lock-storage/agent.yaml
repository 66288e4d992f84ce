identity:
  name: storage-keeper

playbooks:
  can_trigger: true
  can_generate_candidate: false
  owned_playbook_ids:
    - security.lock_public_storage
    - security.revoke_public_grant
