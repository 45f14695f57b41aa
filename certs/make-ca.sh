#!/usr/bin/env bash
# make-ca.sh FOLDER [ROOT_CERT ROOT_KEY]: writes ca.pem and ca.key for the `ca` setting.
# With a root, the new CA is an intermediate below it.
set -euo pipefail
if (($# != 1 && $# != 3)); then
  echo "usage: $0 FOLDER [ROOT_CERT ROOT_KEY]" >&2
  exit 2
fi
folder=$1 signer=()
(($# == 1)) || signer=(-CA "$2" -CAkey "$3")
if [[ -e $folder/ca.key || -e $folder/ca.pem ]]; then
  echo "$folder already holds a CA; name another folder" >&2
  exit 1
fi

mkdir -p "$folder"
(
  umask 077
  openssl req -x509 -config "$(dirname "$0")/ca.cnf" "${signer[@]}" -days "${DAYS:-365}" \
    -subj "/CN=repogate CA $(openssl rand -hex 4)" -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
    -keyout "$folder/ca.key" -out "$folder/ca.pem"
)
chmod 644 "$folder/ca.pem"
