#!/bin/sh
# Accounts that would trip Hermes over plain ssh, and some that are really broken.
set -eu
account() {
    useradd --create-home --password '*' --shell "${2:-/bin/bash}" "$1"
}

account noisy && sed -i '1i echo "Welcome back"' /home/noisy/.bashrc
account grumpy && sed -i '1i echo "nvm: command not found" >&2' /home/grumpy/.bashrc
account fishy /usr/bin/fish
account tcshy /usr/bin/tcsh
account zshy /usr/bin/zsh && echo 'echo "Hello from zsh"' >/home/zshy/.zshenv
account nushy /opt/nushell/bin/nu # a test mounts that folder
account aliased && printf '%s\n' "alias cat='cat -n' hi='echo hello'" 'mv() { :; }' >/home/aliased/.bash_profile
account execfish && echo 'exec fish' >/home/execfish/.bash_profile
account bsd
account nologin /usr/sbin/nologin
account nobash /bin/sh
account busybox
account readonly && chmod 555 /home/readonly
account homeless && rm -r /home/homeless
account resident
install -d -o resident /home/resident/.hermes /home/resident/.hermes/skills /home/resident/.hermes/skills/backup
install -o resident -m 644 /dev/null /home/resident/.hermes/config.yaml
echo "the host's own skill" | install -o resident -m 644 /dev/stdin /home/resident/.hermes/skills/backup/SKILL.md
account chatty && echo 'echo "A message from .profile"' >>/home/chatty/.profile
account twostep
account expired && chage -d 0 expired
account admin && echo 'admin ALL=(ALL) ALL' >>/etc/sudoers
account trusted && echo 'trusted ALL=(ALL) NOPASSWD: ALL' >>/etc/sudoers
account doer && echo 'permit nopass doer' >/etc/doas.conf

mkdir /opt/busybox
busybox --install -s /opt/busybox
mkdir /opt/bsd && ln -s /usr/bin/bsdtar /opt/bsd/tar
echo "Permission denied (publickey) to intruders. Connection refused to all others." >/etc/ssh/banner
cat >>/etc/ssh/sshd_config <<'CONFIG'
Match User nobash
    SetEnv PATH=/opt/busybox
Match User busybox
    SetEnv PATH=/opt/busybox:/usr/bin:/bin
Match User bsd
    SetEnv PATH=/opt/bsd:/usr/bin:/bin
Match User homeless
    AuthorizedKeysFile /etc/ssh/homeless_keys
Match User chatty
    Banner /etc/ssh/banner
Match User twostep
    PasswordAuthentication yes
    AuthenticationMethods publickey,password
CONFIG
