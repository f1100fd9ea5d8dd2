# shellcheck shell=bash
# Finds the user's LibTorch, or installs a pinned one. Needs packages.sh and $root.

readonly pinned_torch=2.14.1

# Where the interpreter's torch package is, found without the seconds that importing it takes.
torch_package_of() {
  "$1" -c '
import importlib.util, sys
sys.path = [entry for entry in sys.path if entry]
print(importlib.util.find_spec("torch").submodule_search_locations[0])' 2>/dev/null
}

find_own_libtorch() {
  local candidate verdict prefixes
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH-}"
  for candidate in "${LIBTORCH-}" "${Torch_DIR:+$Torch_DIR/../../..}" "${prefixes[@]}" \
    "$(torch_package_of python3)" "${CONDA_PREFIX-}"; do
    [[ -n $candidate && -d $candidate/include/torch ]] || continue
    if verdict=$("${root:?}/scripts/lib/check-libtorch" "$candidate"); then
      realpath "$candidate"
      return
    fi
    say "not using the LibTorch in $candidate: $verdict"
  done
  return 1
}

has_gpu() { nvidia-smi -L 2>/dev/null | grep -q '^GPU'; }

install_from_conda() {
  local conda
  conda=$(find_conda) || give_up "there is no micromamba, mamba or conda" "set CTC_CONFORM_LIBTORCH=pip"
  say "installing conda-forge's LibTorch $pinned_torch for the CPU (about 1.5 GB) into $1"
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
    "libtorch=$pinned_torch=cpu*"
}

install_from_pypi() {
  say "installing PyPI's torch $pinned_torch, with its CUDA libraries (about 6 GB), into $1"
  make_framework_venv "$1" torch "torch==$pinned_torch"
}

# A finished installation is kept to, so that the choice is made once.
choose_route() {
  local route routes=(conda pip)
  ! has_gpu || routes=(pip conda)
  for route in "${routes[@]}"; do
    [[ -e $(cache_folder)/libtorch-$pinned_torch-$route/.complete ]] || continue
    echo "$route"
    return
  done
  if find_conda >/dev/null && ! has_gpu; then echo conda; else echo pip; fi
}

# Prints the value for CMake's CTC_LIBTORCH.
provide_libtorch() {
  local choice=${CTC_CONFORM_LIBTORCH-} folder verdict
  local help="set CTC_CONFORM_LIBTORCH to a LibTorch folder, conda, pip or none"
  if [[ -z $choice ]]; then
    find_own_libtorch && return
    choice=$(choose_route)
  fi
  folder=$(cache_folder)/libtorch-$pinned_torch-$choice
  case $choice in
    none) echo none ;;
    conda)
      install_once "$folder" install_from_conda "$folder" || give_up "LibTorch could not be installed" "$help"
      printf '%s\n' "$folder"
      ;;
    pip)
      install_once "$folder" install_from_pypi "$folder" || give_up "LibTorch could not be installed" "$help"
      torch_package_of "$folder/bin/python" || give_up "$folder no longer works" "delete it"
      ;;
    *)
      verdict=$("$root/scripts/lib/check-libtorch" "$choice") ||
        give_up "the LibTorch in $choice cannot be used: $verdict" "$help"
      realpath "$choice"
      ;;
  esac
}
