# shellcheck shell=sh disable=SC2154
# Functions that put a file or a folder in place, on a host or on this machine. Any POSIX shell runs them.
# Each file is made under another name and then renamed, so it appears whole or not at all.
# The caller sets: dest, name, into (dest must be a folder), trusted (links may be followed) and token.

fail() {
    printf '%s\n' "$1" >&2
    exit 1
}

clean_up() {
    for left in "$stage" "$draft"; do
        if [ -e "$left" ] || [ -L "$left" ]; then
            rm -rf "$left"
        fi
    done
}

stage='' draft='' item_owner='' target_listing='' new_mode=''
trap clean_up EXIT
trap 'exit 1' HUP INT PIPE TERM
export LC_ALL=C
unset BLOCK_SIZE LS_BLOCK_SIZE QUOTING_STYLE # GNU ls would scale the size, and quote the name

# Sets $real to the path $1, with the links at its end followed.
resolve() {
    real=$1 hops=0
    while [ -L "$real" ]; do
        hops=$((hops + 1))
        [ $hops -lt 40 ] || fail "$1 is a loop of links"
        link=$(readlink "$real") || exit 1
        case $link in
        /*) real=$link ;;
        *) real=${real%/*}/$link ;;
        esac
    done
}

# Sets $target to where the copy belongs.
find_target() {
    if [ -n "$into" ] && [ ! -d "$dest" ]; then
        mkdir -p "$dest" || exit 1
    fi
    if [ -d "$dest" ]; then
        [ -n "$name" ] || fail "$dest is a folder"
        target=${dest%/}/$name
        [ -n "$trusted" ] || return 0
    else
        target=$dest
    fi
    resolve "$target"
    target=$real
}

# Sets $folder to one on the target's file system, for the copy that is under way.
find_folder() {
    folder=${target%/*}
    if [ -d "$target" ] && [ ! -L "$target" ]; then
        folder=$target
    fi
    [ -d "$folder/" ] || fail "There is no folder $folder"
    [ -w "$folder/" ] || fail "Cannot write in $folder/: Permission denied, or it is read-only"
}

# Sets $letters, $owner and $size from $1, which `ls -ldn` printed. Not every host has stat.
describe() {
    set -f
    # shellcheck disable=SC2086
    set -- $1
    set +f
    [ $# -gt 5 ] || fail "ls is missing, or cannot list the files in $folder/"
    letters=${1#?} owner=$3:$4 size=$5
}

receive_file() { # size, mode
    find_folder
    item=$folder/.fleet-$token
    stage=$item
    [ -f "$target" ] || new_mode=$(printf %o $(($2 & ~$(umask))))
    umask 077
    set -C
    cat >"$item" || exit 1
    set +C
    # One ls serves both files. A name that starts with a dot sorts before a whole path.
    listing=$(cd -P "$folder/" && exec ls -ldn ".fleet-$token" "$PWD/${target##*/}" 2>/dev/null)
    target_listing=${listing#*".fleet-$token"}
    describe "$listing"
    [ "$size" = "$1" ] || fail "The file changed or was cut short on its way"
    item_owner=$owner
    [ -z "$new_mode" ] || chmod "$new_mode" "$item" || exit 1
}

receive_folder() {
    find_folder
    mkdir -m 700 "$folder/.fleet-$token" || exit 1
    stage=$folder/.fleet-$token
    item=$stage/item
    (cd "$stage" && tar xof -) || exit 1
    [ -f "$stage/whole" ] || fail "The folder was cut short on its way"
}

# Gives the file $1 the owner and mode of the file $2.
inherit() {
    describe "${target_listing:-$(ls -ldn "$2")}"
    case $letters in
    *+) # Only cp can carry an access list over.
        draft=${2%/*}/.fleet-$token.new
        cp -p "$2" "$draft" && chmod u+w "$draft" && cat "$1" >"$draft" && mv -f "$draft" "$1" || exit 1
        ;;
    esac
    if [ "$owner" != "$item_owner" ] && ! chown "$owner" "$1" 2>/dev/null; then
        # An owner cannot keep a group that it is not in. That is no loss if the group has the rights of all.
        others=${letters#??????}
        case ${owner%:*}:$letters in
        "$(id -u)":???"${others%"${others#???}"}"*) ;;
        *) fail "Cannot keep the owner and group ($owner) of $2: Permission denied" ;;
        esac
    fi
    mode=0
    for bit in 256 128 64 32 16 8 4 2 1; do
        case $letters in [rwxst]*) mode=$((mode + bit)) ;; esac
        case $bit$letters in
        64[sS]*) mode=$((mode + 2048)) ;;
        8[sS]*) mode=$((mode + 1024)) ;;
        1[tT]*) mode=$((mode + 512)) ;;
        esac
        letters=${letters#?}
    done
    chmod "$((mode / 512))$((mode / 64 % 8))$((mode / 8 % 8))$((mode % 8))" "$1" || exit 1
}

# Moves $1 to $2. A folder is merged into one that is there.
place() {
    if [ -L "$1" ]; then
        [ -L "$2" ] || [ ! -e "$2" ] || fail "$2 is in the way of a link"
        [ ! -d "$2" ] || rm -f "$2" || exit 1 # mv would go through it
    elif [ -L "$2" ]; then
        # An earlier copy from a host may have planted it.
        [ -n "$trusted" ] || fail "$2 is a link, and a host's files are never written through one"
        resolve "$2"
        place "$1" "$real"
        return
    elif [ -d "$1" ] && [ -d "$2" ]; then
        for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
            if [ -e "$entry" ] || [ -L "$entry" ]; then
                place "$entry" "$2/${entry##*/}"
            fi
        done
        return
    elif [ -f "$1" ] && [ -f "$2" ]; then
        inherit "$1" "$2"
    elif [ -e "$2" ]; then
        fail "$2 is in the way: only a file can replace a file, and only a folder can join a folder"
    fi
    if [ "${1%/*}" = "${2%/*}" ]; then
        mv -f "$1" "$2" || exit 1
    else
        # From another file system mv would copy, so first bring it next to its place.
        draft=${2%/*}/.fleet-$token.new
        mv -f "$1" "$draft" && mv -f "$draft" "$2" || exit 1
    fi
}
