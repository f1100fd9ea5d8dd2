# shellcheck shell=bash
# Installs Debian and Ubuntu packages. Elsewhere it does nothing, and CMake names what is missing.

# Messages go to standard error, since standard output may be reserved for JSON.
say() { printf 'ctc-conform: %s\n' "$*" >&2; }

# Status 3 is "nothing ran". Status 1 would be taken for a divergence.
give_up() {
  say "error: $1"
  [[ -z ${2-} ]] || say "help: $2"
  exit 3
}

has_command() { command -v "$1" >/dev/null; }

# Usage: need_packages PACKAGE[:COMMAND]...
# A package with a command is not needed if that command exists, wherever it came from.
need_packages() {
  has_command dpkg-query || return 0
  local wanted installed missing=()
  # shellcheck disable=SC2016 # The dollars are dpkg-query's.
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "${@%:*}" 2>/dev/null || true)
  for wanted; do
    [[ $wanted == *:* ]] && has_command "${wanted#*:}" && continue
    grep -qxF "${wanted%:*} installed" <<<"$installed" || missing+=("${wanted%:*}")
  done
  ((${#missing[@]} > 0)) || return 0

  local as_root=() by_hand="run this as root: apt-get install ${missing[*]}"
  if [[ $(id -u) != 0 ]]; then
    has_command sudo || give_up "packages are missing, and there is no sudo" "$by_hand"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq >&2 </dev/null || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null ||
    give_up "the packages could not be installed" "$by_hand"
}

cache_folder() {
  realpath -m "${CTC_CONFORM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ctc-conform}"
}

# Usage: install_once FOLDER COMMAND...
# Runs the command unless it has already filled FOLDER. What an interrupted one left is removed.
install_once() {
  local folder=$1
  shift
  [[ ! -e $folder/.complete ]] || return 0
  mkdir -p "$(dirname "$folder")" || return
  (
    flock 9
    [[ ! -e $folder/.complete ]] || exit 0
    rm -rf "$folder"
    "$@" >&2 </dev/null && touch "$folder/.complete"
  ) 9>"$folder.lock"
}

# Usage: make_venv FOLDER REQUIREMENT...
make_venv() {
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv ca-certificates
  python3 -m venv "$1" && "$1/bin/python" -m pip install --quiet "${@:2}"
}
