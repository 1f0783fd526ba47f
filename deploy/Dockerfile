# From the top of a clone: docker build -f deploy/Dockerfile -t patchbay .
FROM node:24-bookworm-slim AS build
USER node
WORKDIR /home/node/patchbay
COPY --chown=node:node package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY --chown=node:node . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
# Add your repos' toolchains in an image of your own that starts from this one.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git openssh-client socat tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build --chown=root:root /home/node/patchbay/package.json /opt/patchbay/
COPY --from=build --chown=root:root /home/node/patchbay/node_modules /opt/patchbay/node_modules
COPY --from=build --chown=root:root /home/node/patchbay/dist /opt/patchbay/dist
# `patchbay schema` reads the manual, and `init` and `doctor` the Slack manifest.
COPY docs/*.md /opt/patchbay/docs/
COPY deploy/slack-manifest.yaml /opt/patchbay/deploy/
RUN ln -s /opt/patchbay/dist/patchbay.js /usr/local/bin/patchbay \
  && install -d -o node -g node -m 0700 /var/lib/patchbay

# The user `node`, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /var/lib/patchbay
ENV PATCHBAY_HOME=/var/lib/patchbay PATCHBAY_HOST=0.0.0.0
VOLUME /var/lib/patchbay
EXPOSE 7420
ENTRYPOINT ["tini", "--", "patchbay"]
CMD ["start"]
