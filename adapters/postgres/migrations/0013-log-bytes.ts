export const logBytesMigration = [
  'alter table log_heads add column kept_bytes bigint not null default 0',
  `update log_heads set kept_bytes = kept.bytes
    from (select uuid, sum(octet_length(text)) as bytes from log_lines group by uuid) as kept
    where kept.uuid = log_heads.uuid`,
];
