# docs/deployment.md has the steps.
name: repogate

services:
  repogate:
    image: repogate:0.1.0
    build: {context: ../.., dockerfile: deploy/container/Dockerfile}
    environment:
      GITHUB_TOKEN: ${GITHUB_TOKEN:?the real token}
      WORKER_SECRET: ${WORKER_SECRET:?the agent's password for the proxy}
    volumes:
      - ./repogate.yaml:/etc/repogate/repogate.yaml:ro
      - state:/var/lib/repogate
    networks: [sandboxes, outside]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 35s

  sandbox:
    image: ${SANDBOX_IMAGE:-buildpack-deps:bookworm-scm}
    profiles: [sandbox]
    depends_on: [repogate]
    env_file:
      - {path: sandbox.env, required: false}
    volumes:
      - {type: bind, source: ./ca.pem, target: /etc/repogate/ca.pem, read_only: true}
    networks: [sandboxes]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

networks:
  outside: {}
  sandboxes:
    internal: true
    # Otherwise the host has an address on this network, where its own services answer.
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}

volumes:
  state: {}
