#!/bin/sh
# Install one thing that pip cannot, if it is missing. The Makefile calls this.
set -eu

has() { command -v "$1" >/dev/null; }

fail() {
    echo "error: $*" >&2
    exit 1
}

from_apt() {
    has apt-get || return 1
    if [ "$(id -u)" = 0 ]; then as_root=env; else as_root="sudo env"; fi
    $as_root apt-get update -qq
    $as_root DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

from_brew() { has brew && brew install "$1"; }

# Tried first for servers, since it needs no root and starts no service. Takes a folder's name, and a package.
from_conda() {
    for conda in micromamba mamba conda; do
        if has $conda; then
            $conda create --yes --quiet --prefix "$PWD/.tools/$1" --override-channels --channel conda-forge "${2:-$1}"
            return
        fi
    done
    return 1
}

case $1 in
venv)
    "$2" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$2 is not Python 3.11 or later; name one that is, as in: make PYTHON=python3.12"
    "$2" -c 'import ensurepip' 2>/dev/null || from_apt python3-venv ||
        fail "$2 cannot make a virtual environment; install its venv package"
    ;;
python) # prints the path of that version, last
    own=$PWD/.tools/python$2/bin/python
    path() { "$1" -c 'import sys; print(sys.executable)' 2>/dev/null; }
    path "python$2" || path "$own" || { from_conda "python$2" "python=$2" && path "$own"; } ||
        { from_brew "python@$2" && path "python$2"; } ||
        fail "the install tests need python$2 on PATH; install it, or micromamba or Homebrew to fetch it"
    ;;
opencv)
    "$2" -c 'import cv2' 2>/dev/null || { from_apt libgl1 libglib2.0-0 libxcb1 && "$2" -c 'import cv2'; } ||
        fail "OpenCV does not load; install your system's packages for libGL, GLib and libxcb"
    ;;
redis-server)
    has redis-server || from_conda redis-server || from_brew redis || from_apt redis-server ||
        fail "the tests need redis-server 7 or later on PATH; install it, or micromamba or Homebrew to fetch it"
    ;;
mediamtx)
    has mediamtx || from_conda mediamtx || from_brew mediamtx ||
        fail "the tests need the RTSP server mediamtx on PATH; install it, or micromamba or Homebrew to fetch it"
    ;;
ffmpeg)
    has ffmpeg || from_apt ffmpeg || from_brew ffmpeg || from_conda ffmpeg ||
        fail "the tests need ffmpeg, with libx264 and libx265, on PATH; install it"
    ;;
docker-compose) # the client alone: no engine is needed
    has docker-compose || from_conda docker-compose || from_brew docker-compose ||
        fail "the tests need docker-compose 2.30 or later on PATH; install it, or micromamba or Homebrew to fetch it"
    ;;
mosquitto)
    has mosquitto || from_conda mosquitto || from_brew mosquitto || from_apt mosquitto ||
        fail "the tests need the MQTT broker mosquitto on PATH; install it, or micromamba or Homebrew to fetch it"
    ;;
firefox)
    has firefox || from_apt firefox-esr || from_conda firefox ||
        fail "the page's tests need Firefox on PATH under the name firefox; install it, or link to it"
    ;;
geckodriver)
    has geckodriver || from_conda geckodriver || from_brew geckodriver ||
        fail "the page's tests need geckodriver on PATH; install it, or micromamba or Homebrew to fetch it"
    ;;
systemd-analyze)
    has systemd-analyze || [ "$(uname)" != Linux ] || from_apt systemd ||
        fail "the test of the service's unit needs systemd-analyze on PATH; install systemd"
    ;;
chromium)
    has chromium || from_apt chromium fonts-dejavu-core ||
        fail "the page's tests need Chromium, or Chrome, on PATH under the name chromium; install it, or link to it"
    ;;
*) fail "usage: $0 venv PYTHON | python VERSION | opencv PYTHON | PROGRAM, as the Makefile names it" ;;
esac
