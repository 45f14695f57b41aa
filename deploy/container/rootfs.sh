#!/usr/bin/env bash
# rootfs.sh BINARY FOLDER: gathers all that the image holds. There is no shell in it.
set -euo pipefail
binary=$1 root=$2

install -D --strip "$binary" "$root/usr/local/bin/repogate"
ldd "$binary" | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory "$root"
install -D --mode 644 {,"$root"}/etc/ssl/certs/ca-certificates.crt
mkdir -p "$root/etc/repogate" "$root/var/lib/repogate"
echo 'repogate:x:65532:65532::/var/lib/repogate:/nonexistent' >"$root/etc/passwd"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
