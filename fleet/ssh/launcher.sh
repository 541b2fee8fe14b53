#!/bin/sh
# Written by `fleet sync`, which overwrites edits. Calls to this profile's host take the
# inventory's route and share fleet's connection. All other calls pass through unchanged.
# shellcheck disable=SC2034,SC2154,SC3067
#@settings
here=${0%/*}
nl='
'

fail() {
    printf 'fleet: %s\n' "$1" >&2
    exit 255
}

program=ssh
if [ "${1-}" = --scp ]; then
    program=scp
    shift
fi
ssh=
set -f
IFS=:
for folder in $PATH; do
    case $folder in */fleet-ssh) continue ;; esac
    if [ -f "$folder/$program" ] && [ -x "$folder/$program" ]; then
        ssh=$folder/$program
        break
    fi
done
unset IFS
[ -n "$ssh" ] || fail "$program is not on PATH. Install the OpenSSH client."
[ $program = ssh ] || exec "$ssh" -S "$here/ssh" "$@"

asked_user='' asked_port='' control='' foreign='' sent=''
while getopts :B:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w: flag; do
    case $flag in
    l) asked_user=$OPTARG ;;
    p) asked_port=$OPTARG ;;
    O) control=$OPTARG ;;
    F | J) foreign=yes ;;
    o) case $OPTARG in
        SendEnv=*[!A-Za-z0-9_]*) ;;
        SendEnv=?*) sent="$sent -o $OPTARG" ;;
        [Pp]ort[=\ ]*) asked_port=${OPTARG#?????} ;;
        [Uu]ser[=\ ]*) asked_user=${OPTARG#?????} ;;
        [Pp]roxy[JjCc]* | [Hh]ost[Nn]ame*) foreign=yes ;;
        esac ;;
    *) ;;
    esac
done
eval "asked=\${$OPTIND-}"
case $asked in *@*) asked_user=${asked%@*} ;; esac
[ "$foreign/$asked_user@${asked##*@}" = "/$user@$host" ] || exec "$ssh" "$@"
# Other chats may be using the connection. These requests come without a port.
case $control in exit | stop) exit 0 ;; esac
[ "${asked_port:-$unsaid_port}" = "$port" ] || exec "$ssh" "$@"

# Rotate the arguments once: drop the caller's account and key, and put in the real address.
position=1 count=$#
while [ $position -le $count ]; do
    word=$1
    shift
    if [ $position -eq "$OPTIND" ]; then
        set -- "$@" "$address"
    elif [ $position -gt "$OPTIND" ]; then
        set -- "$@" "$word"
    else
        case $word in
        -[ilpS]) shift && position=$((position + 1)) ;;
        -[ilpS]?*) ;;
        *) set -- "$@" "$word" ;;
        esac
    fi
    position=$((position + 1))
done

# ssh looks for included files under $HOME, which some callers change.
export HOME="$home"
[ -d "$sockets" ] || (umask 077 && mkdir -p "$sockets")
if [ -L "$sockets" ] || [ ! -O "$sockets" ]; then
    fail "$sockets is not yours. Set FLEET_SOCKET_DIR and run: fleet sync"
fi

# hop STEM OPTION... -- ADDRESS: go one hop further, after any jumps that the ssh config gives it.
# A socket is named by a checksum of every hop's settings, so an edit to an alias never reuses
# a connection to the old target.
hop() {
    stem=$1
    shift
    settings=$("$ssh" -F "$here/config" -G "$@" </dev/null) || exit 255
    case $settings in
    *"${nl}stricthostkeychecking true$nl"*) policy=yes ;;
    *"${nl}stricthostkeychecking ask$nl"*) policy=ask ;;
    *) policy=accept-new ;;
    esac
    own=$(printf '%s\n' "$settings" | cksum) || exit 255
    set -- "$stem" "${own%%[!0-9]*}" "$policy" # the calls below change every variable
    aliases=
    case $settings in *"${nl}proxyjump "*) aliases=${settings##*"$nl"proxyjump } ;; esac
    aliases=${aliases%%"$nl"*}
    case $aliases in '' | *%*) ;; *)
        depth=$((depth + 1)) later=
        [ $depth -le 10 ] || fail "the ProxyJump lines in your ssh config form a loop."
        for name in $(printf %s "$aliases" | tr , ' '); do
            name=${name#ssh://}
            stem=$name
            case $name in
            *[!A-Za-z0-9._-]* | ???????????????????????????*)
                stem=$(printf %s "$name" | cksum)
                stem=${stem%%[!0-9]*}
                ;;
            esac
            jump "$stem" ${later:+-o proxyjump=none} -- "ssh://$name"
            later=yes
        done
        ;;
    esac
    sum=$(((sum * 31 + $2) % 4294967296)) policy=$3 via=$socket
    socket=$sockets/$scope+$1+$sum
    tunnel="#@tunnel"
}

jump() {
    hop "$@"
    shift
    if [ -n "$opening" ] && ! alive; then
        # Under a name of its own, so that two calls at once cannot get in each other's way.
        said=$(connect -S "$sockets/new-$$" -f -N "$@" 2>&1 </dev/null >/dev/null) ||
            fail "a jump host failed: $said"
        mv -f "$sockets/new-$$" "$socket"
    fi
}

alive() {
    [ -S "$socket" ] && "$ssh" -F /dev/null -S "$socket" -O check master 2>/dev/null
}

# LogLevel ERROR also keeps a login banner out of a command's output.
connect() {
    exec "$ssh" -F "$here/config" -o ControlMaster=auto -o "ControlPersist=$persist" -o LogLevel=ERROR \
        -o "StrictHostKeyChecking=$policy" ${via:+-o "ProxyCommand=$tunnel"} "$@"
}

route() {
    sum=0 depth=0 socket='' opening=$1
    #@route
}

route ''
[ -z "$via" ] || alive || route yes
#@connect
