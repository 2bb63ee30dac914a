# Build from the repository's root: docker build -f deploy/docker/Dockerfile -t drover .
# The image has no embedded Temporal: give it TEMPORAL_ADDRESS and DATABASE_URL, as compose.yaml does.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# Temporal's native client verifies TLS against the system's certificates.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
COPY --from=build /app/runner runner
RUN ln -s /app/bin/drover.js /usr/local/bin/drover
USER node
ENV DROVER_LISTEN=:1236 DROVER_NODE_LISTEN=:1235
EXPOSE 1235 1236
ENTRYPOINT ["drover"]
CMD ["up"]
