# Sourced by the other scripts: installs what is missing, and builds.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$build/venv
cmake_options=()

install_packages() {
  local missing=() package sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Going on, if the equivalents of these are installed: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_python_packages() {
  install_packages ca-certificates python3-venv
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$1"
}

has_nvidia_gpu() {
  [[ -e /dev/nvidiactl ]] || nvidia-smi -L &>/dev/null ||
    grep -qsx 0x10de /sys/bus/pci/devices/*/vendor
}

warn_of_unused_gpu() {
  if has_nvidia_gpu && ! grep -q '^CMAKE_CUDA_COMPILER:' "$build/CMakeCache.txt"; then
    cat >&2 <<'TEXT'
This machine has an NVIDIA GPU but no CUDA Toolkit 12 or later, so Tiepoint will use the CPU alone.
To use the GPU, install the toolkit (https://developer.nvidia.com/cuda-downloads) and run this again.
TEXT
  fi
}

# With the Python package, for the tests and the linters.
build_everything() {
  install_packages python3-dev
  install_python_packages "$root/tests/requirements.txt"
  cmake_options=(-DTIEPOINT_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python")
  build_targets all
}

# Takes the targets to build. TIEPOINT_PRESET may name another preset that builds in build/.
build_targets() {
  install_packages cmake g++ libbenchmark-dev libboost-program-options-dev libceres-dev \
    libeigen3-dev libexif-dev libfmt-dev libgmock-dev libgtest-dev libhdf5-dev libheif-dev \
    libjpeg-dev libnanoflann-dev libpng-dev libsqlite3-dev libtiff-dev libutf8proc-dev libwebp-dev \
    libxxhash-dev libzip-dev ninja-build nlohmann-json3-dev opencl-c-headers pkg-config zlib1g-dev
  cmake -S "$root" --preset "${TIEPOINT_PRESET:-release}" --log-level=WARNING "${cmake_options[@]}" >&2
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
  warn_of_unused_gpu
}
