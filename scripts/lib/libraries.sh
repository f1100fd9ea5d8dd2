# shellcheck shell=bash
# Chooses where the compiler and the libraries come from. Needs packages.sh.

# shellcheck disable=SC2034 # Callers pass it, with what else they need.
readonly build_packages=(
  g++:c++ cmake:cmake ninja-build:ninja libboost-dev libboost-context-dev libcli11-dev libdw-dev
  libfmt-dev libhwy-dev libkainjow-mustache-dev libmpfr-dev librapidcheck-dev libzip-dev
  nlohmann-json3-dev rapidjson-dev
)
# shellcheck disable=SC2034 # It is for the scripts that test and lint.
readonly test_libraries=(libgtest-dev libgmock-dev libbenchmark-dev)

# With a compiler, since a cluster's own is often too old for C++20 or for these libraries.
readonly conda_packages=(
  'gxx=14' cmake ninja libboost-devel cli11 elfutils fmt libhwy mpfr rapidcheck libzip
  nlohmann_json rapidjson gmock benchmark
)

# Its name changes with the list, so that a new library is never missing from an old folder.
conda_libraries_folder() {
  local sum
  sum=$(cksum <<<"${conda_packages[*]}")
  printf '%s\n' "$(cache_folder)/libraries-${sum%% *}"
}

install_conda_libraries() {
  local conda
  conda=$(find_conda) ||
    give_up "there is no micromamba, mamba or conda" "install one; none of them needs root"
  say "installing a compiler and libraries from conda-forge (about 1.5 GB) into $1"
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
    "${conda_packages[@]}" || return
  # Conda-forge has no Mustache. Where this fails too, CMake looks for one, or says what it needs.
  has_command apt-get || return 0
  (
    mkdir -p "$1/mustache" && cd "$1/mustache" && apt-get download libkainjow-mustache-dev &&
      dpkg -x ./*.deb . && mv usr/include/kainjow ../include
  ) || say "Mustache could not be fetched with apt-get download"
}

# Usage: choose_libraries MAY_USE_APT PACKAGE... Prints conda, apt or system.
choose_libraries() {
  local may_use_apt=$1 otherwise=system
  shift
  [[ ! -e $(conda_libraries_folder)/.complete ]] || { echo conda && return; }
  if has_command dpkg-query; then
    [[ -n $(missing_packages "$@") ]] || { echo system && return; }
    [[ $may_use_apt == no ]] || otherwise=apt
    [[ $otherwise == system ]] || ! is_root_without_asking || { echo apt && return; }
  fi
  if find_conda >/dev/null; then echo conda; else echo "$otherwise"; fi
}

# Usage: provide_libraries [--no-apt] DEBIAN_PACKAGE...
# Provides what a build needs. Sets libraries_prefix, which is empty for the system's own.
provide_libraries() {
  local may_use_apt=yes choice=${CTC_CONFORM_LIBRARIES-}
  [[ ${1-} != --no-apt ]] || { may_use_apt=no && shift; }
  [[ -n $choice ]] || choice=$(choose_libraries "$may_use_apt" "$@")
  libraries_prefix=
  case $choice in
    apt) need_packages "$@" ;;
    system) ;;
    conda)
      libraries_prefix=$(conda_libraries_folder)
      install_once "$libraries_prefix" install_conda_libraries "$libraries_prefix" ||
        give_up "the libraries could not be installed from conda-forge"
      export PATH=$libraries_prefix/bin:$PATH
      ;;
    *) give_up "CTC_CONFORM_LIBRARIES is \"$choice\"" "set it to apt, conda or system" ;;
  esac
}
