export const cutSearchesMigration = ['alter table searches add column cut text'];
