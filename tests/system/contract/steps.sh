#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What transcripts call. Builtins come first here, since each program costs a guest 0.1 s.

cd /sys/class/net || exit
exec {silence}<> <(:)

# show FILE...: their contents, on one line
show() {
    local file line values=()
    for file; do
        read -r line < "$file" || return
        values+=("$line")
    done
    echo "${values[*]}"
}

# await COMMAND...: repeats it until it succeeds. Later steps would only wait too, so it ends them.
await() {
    local limit=$((SECONDS + 90))
    until "$@" &> /dev/null; do
        ((SECONDS < limit)) || { echo "gave up on: $*"; exit 1; }
        read -rt 0.1 -u "$silence" || true
    done
}

# is FILE TEXT
is() {
    [[ $(< "$1") == "$2" ]]
}

not() {
    ! "$@"
}

# raise LINK [ADDRESS/LENGTH]: returns once it has carrier
raise() {
    [[ -z $2 ]] || ip address add "$2" dev "$1"
    ip link set "$1" up && await is "$1/carrier" 1
}

# child PARENT NAME [ATTRIBUTE VALUE]...
child() {
    ip link add link "$1" name "$2" type ipoib "${@:3}"
}

# raised_child PARENT NAME KEY [ADDRESS/LENGTH]
raised_child() {
    child "$1" "$2" pkey "$3" && raise "$2" "$4"
}

# reach [PING_OPTION...] ADDRESS
reach() {
    await ping -c 1 -W 1 "$@"
}

# listen LINK GROUP: joins an IPv4 group; `ip address del` leaves it
listen() {
    ip address add "$2/32" dev "$1" autojoin
}

# kind LINK: its attributes in rtnetlink
kind() {
    [[ $(ip -d link show "$1") =~ ipoib\ +pkey.*umcast\ +[0-9]+ ]] && echo "${BASH_REMATCH[0]}"
}

# up_links: the names of those that are administratively up
up_links() {
    local flags names=()
    for flags in */flags; do
        (($(< "$flags") & 1)) && [[ $flags != lo/* ]] && names+=("${flags%/*}")
    done
    echo "${names[*]}"
}

# groups LINK: the MGIDs that it has joined
groups() {
    awk '/GID/ { gid = $2 } /complete: *yes/ { print gid }' "/sys/kernel/debug/ipoib/$1_mcg" | sort
}

# in_group LINK MGID
in_group() {
    groups "$1" | grep -qx "$2"
}

# note NAME COMMAND..., and later, unchanged NAME COMMAND...: compares what it prints
note() {
    "${@:2}" > "/run/noted-$1"
}

unchanged() {
    "${@:2}" | diff "/run/noted-$1" -
}

# inside NAMESPACE COMMAND...
inside() {
    nsenter "--net=/run/netns/$1" "${@:2}"
}

# Stock lets go of RTNL during a change of mode, and by netlink it crashes if another takes it.
# The takers are address detection and link events, which wait for up to a second.
await_idle_rtnl() {
    await not eval 'ip -6 address show tentative -dadfailed | grep -q .'
    sleep 1.2
}

remove_children() {
    local link
    for link in *; do
        [[ ! -d $link ]] || is "$link/iflink" "$(< "$link/ifindex")" || ip link del "$link"
    done
}

# watch_frames KIND LINK TYPE NAME: writes them to /run/NAME
watch_frames() {
    rm -f "/run/$4" && frames watch "$1" "$2" "$3" &> "/run/$4"
}

# seen NAME COUNT: waits until so many have arrived, and sorts them
seen() {
    await eval "(( \$(grep -vc outgoing /run/$1) >= $2 ))"
    grep -v outgoing "/run/$1" | sort
}

# timestamping REQUEST LINK: makes that ioctl with an empty configuration
timestamping() {
    perl -e 'socket(my $socket, 2, 2, 0); my $config = "\0" x 12;
        ioctl($socket, hex $ARGV[0], pack("Z16 P x16", $ARGV[1], $config)) or die "$!\n"' "$@"
}
