#!/bin/sh
# AUTHORIZED_KEY: a public key that may log in to every account.
# PASSWORD: turns password logins on, with this password for every account.
set -eu
ssh-keygen -A >/dev/null
passwords=no
accounts=$(awk -F: '$3 >= 1000 && $3 < 60000 {print $1}' /etc/passwd)
for account in $accounts; do
    if [ -n "${PASSWORD-}" ]; then
        printf '%s:%s\n' "$account" "$PASSWORD" | chpasswd
        passwords=yes
    fi
    if [ -n "${AUTHORIZED_KEY-}" ] && [ -d "/home/$account" ]; then
        install -d -m 700 -o "$account" "/home/$account/.ssh"
        printf '%s\n' "$AUTHORIZED_KEY" | install -m 600 -o "$account" /dev/stdin "/home/$account/.ssh/authorized_keys"
    fi
done
if command -v dropbear >/dev/null; then
    printf '%s\n' "${AUTHORIZED_KEY-}" >/etc/ssh/homeless_keys
    mkdir -p /etc/dropbear
    dropbear -R -p 2222
fi
exec /usr/sbin/sshd -D -e -o "PasswordAuthentication=$passwords"
