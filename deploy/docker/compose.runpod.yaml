# Adds RunPod's key to compose.yaml. docs/deploying.md says how to use it.

x-runpod: &runpod
  environment:
    RUNPOD_API_KEY_FILE: /run/secrets/runpod-api-key
  secrets: [runpod-api-key]

services:
  api: *runpod
  worker: *runpod

secrets:
  runpod-api-key: { file: secrets/runpod-api-key }
