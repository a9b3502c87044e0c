#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# flow.sh ADDRESS FILE: sends one message to `traffic serve` again and again, on one connection, and
# adds a byte to FILE for each right digest. It starts no process, which is dear in a guest.
set -e
export LC_ALL=C
# 8192 bytes, as the length before it says.
printf -v message %s {1000..3047}
exec 3<> "/dev/tcp/$1/7000"
while :; do
    printf '\0\x20\0\0%s' "$message" >&3
    read -r -N 8 -u 3 digest
    [[ $digest = "${first:=$digest}" ]]
    echo >> "$2"
    read -r -t 0.2 -u 3 || :
done
