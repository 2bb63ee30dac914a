export const approvalsMigration = [
  `alter table agent_approvals
    add column asked_by text not null default 'agent',
    add column is_out_of_bounds boolean not null default false`,
];
