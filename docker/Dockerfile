# Any Debian or Ubuntu image will do as the base.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS sshd
# Host keys are made at start, so that the image holds no private key.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server procps \
    && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_* \
    && mkdir -p /run/sshd \
    && useradd --create-home --shell /bin/bash --password '*' hermes
COPY entrypoint.sh /usr/local/bin/entrypoint
EXPOSE 22
ENTRYPOINT ["/bin/sh", "/usr/local/bin/entrypoint"]

# An account for each awkward shell and each fault, and Dropbear on port 2222.
FROM sshd AS faults
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        busybox dropbear-bin fish libarchive-tools opendoas sudo tcsh zsh \
    && rm -rf /var/lib/apt/lists/*
COPY faults.sh /usr/local/bin/faults
RUN sh /usr/local/bin/faults
EXPOSE 2222
