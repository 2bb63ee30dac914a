#!/bin/sh
# Prepares Temporal for compose.yaml. Both steps may be repeated.
set -eu

set_up_database() { # NAME SCHEMA
  tool="temporal-sql-tool --plugin postgres12 --endpoint postgres --port 5432 --user drover --database $1"
  $tool create
  $tool setup-schema --version 0.0
  $tool update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$2/versioned"
}

case $1 in
  schema)
    SQL_PASSWORD=$(cat /run/secrets/postgres-password)
    export SQL_PASSWORD
    set_up_database temporal temporal
    set_up_database temporal_visibility visibility
    ;;
  namespace)
    export TEMPORAL_ADDRESS=temporal:7233
    until temporal operator cluster health; do sleep 1; done
    temporal operator namespace describe --namespace default ||
      temporal operator namespace create --namespace default --retention 168h
    ;;
esac
