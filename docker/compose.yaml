# Start it with docker/up, which makes the key. db has no port: only the bastion reaches it.
x-host: &host
  image: fleet-sshd
  init: true
  environment:
    AUTHORIZED_KEY: ${AUTHORIZED_KEY:-}

services:
  bastion:
    <<: *host
    hostname: bastion
    ports: ["127.0.0.1:22220:22"]
    networks: [default, inner]
  nas:
    <<: *host
    hostname: nas
    ports: ["127.0.0.1:22221:22"]
  web:
    <<: *host
    hostname: web
    ports: ["127.0.0.1:22222:22"]
  db:
    <<: *host
    hostname: db
    networks: [inner]

networks:
  inner:
    internal: true
