# shellcheck shell=bash
# Sourced by each suite. Only Debian's packages go into the system; all else goes under target/ci.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=$PWD/target/ci
export PYTHONDONTWRITEBYTECODE=1

# need_command NAME HOW: for what these scripts cannot install.
need_command() {
  command -v "$1" >/dev/null && return
  echo "$1 is needed: $2" >&2
  exit 1
}

# need_debian PACKAGE...
need_debian() {
  need_command apt-get "these scripts install Debian's packages; elsewhere, run the suite's commands by hand"
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID)); then
    need_command sudo "or have root install ${missing[*]}"
    as_root=(sudo "${as_root[@]}")
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}"
}

need_rust() {
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  need_command cargo "install Rust with rustup, at the rust-version in Cargo.toml or later"
  need_debian build-essential ca-certificates git
}

# Builds the debug binary, and sets $repogate to its path.
need_repogate() {
  need_rust
  cargo build --locked
  export repogate=${CARGO_TARGET_DIR:-target}/debug/repogate
}

# need_conda SPEC...: puts programs from conda-forge first on PATH.
need_conda() {
  local prefix
  prefix=$tools/conda-$(cksum <<<"$*" | cut -d ' ' -f 1)
  if [[ ! -e $prefix/complete ]]; then
    need_command micromamba "put it on PATH, as the Mamba project's installation guide describes; it installs $*"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
    touch "$prefix/complete"
  fi
  PATH=$prefix/bin:$PATH
}

# need_python REQUIREMENTS_FILE...: puts a virtual environment that has them first on PATH.
need_python() {
  need_debian ca-certificates python3-venv
  [[ -x $tools/python/bin/pip ]] || /usr/bin/python3 -m venv --clear "$tools/python"
  PATH=$tools/python/bin:$PATH
  pip install --quiet --disable-pip-version-check "${@/#/--requirement=}"
}
