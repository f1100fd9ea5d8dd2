# shellcheck shell=bash
# Takes LossCTC.cu from Debian's source package of PyTorch. It needs no root, and changes nothing of
# the system's own apt.
pinned_version() { echo 2.6.0; }
# shellcheck disable=SC2034 # It is for scripts/install-backend.
needed_backend=torch

install_framework() {
  local folder=$1 version=$2 mirror release package
  local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  local by_hand="give -b torch-emulated:PATH/LossCTC.cu, from a copy of PyTorch's source"
  # The list of what apt would fetch, so that it works before a first apt-get update too.
  # shellcheck disable=SC2016 # The dollars are apt's.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' \
    "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" 2>/dev/null | head -n 1)
  if [[ -z $mirror || ! -f $keyring ]] || ! grep -qsx ID=debian /etc/os-release; then
    give_up "this system's apt has no Debian mirror" "$by_hand"
  fi

  mkdir -p "$folder"/apt/{lists/partial,cache} && cd "$folder/apt" || return
  local apt=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o "APT::Sandbox::User=$(id -un)")
  say "taking LossCTC.cu from Debian's source of PyTorch $version (about 40 MB) into $folder"
  for release in trixie bookworm testing unstable; do
    echo "deb-src [signed-by=$keyring] $mirror $release main" >>sources.list
    apt-get "${apt[@]}" update -qq || continue
    package=$(apt-cache "${apt[@]}" showsrc --only-source pytorch 2>/dev/null |
      sed -n "s/^Version: \(${version//./\\.}[-+].*\)/\1/p" | head -n 1)
    [[ -z $package ]] || break
  done
  [[ -n ${package-} ]] || give_up "Debian has no source of PyTorch $version" "$by_hand"
  apt-get "${apt[@]}" source -qq --only-source --tar-only --download-only "pytorch=$package" &&
    tar -C .. --strip-components=1 -xf pytorch_*.orig.tar.* --wildcards \
      '*/aten/src/ATen/native/cuda/LossCTC.cu' &&
    echo "$version" >../version.txt && cd .. && rm -rf apt
}
