# shellcheck shell=bash
pinned_version() { echo 3.3.1; }

install_framework() { install_from_pip "$1" paddle "paddlepaddle==$2"; }
