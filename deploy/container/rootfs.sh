#!/usr/bin/env bash
# rootfs.sh BINARY FOLDER: gathers all that the image holds. There is no shell in it.
set -euo pipefail
binary=$1 root=$2

install -D --strip "$binary" "$root/usr/local/bin/repogate"
# The proxy looks into pushes with git.
git=(/usr/bin/git /usr/lib/git-core/git-remote-http)
ldd "$binary" "${git[@]}" | awk '/\/.* \(0x/ { print $(NF - 1) }' | sort -u |
  xargs cp --dereference --parents --target-directory "$root" "${git[@]}"
ln -s /usr/bin/git "$root/usr/lib/git-core/git"
install -D --mode 644 {,"$root"}/etc/ssl/certs/ca-certificates.crt
mkdir -p "$root/etc/repogate" "$root/var/lib/repogate"
echo 'repogate:x:65532:65532::/var/lib/repogate:/nonexistent' >"$root/etc/passwd"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
