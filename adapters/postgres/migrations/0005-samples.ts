export const samplesMigration = [
  `create table samples (
    at timestamptz primary key,
    goal_proofs_hr double precision not null,
    running_proofs_hr double precision not null,
    projected_proofs_hr double precision not null,
    demand_proofs_hr double precision,
    dph double precision not null,
    max_dph double precision not null
  )`,
];
