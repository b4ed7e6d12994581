# Sourced by the other scripts: installs what is missing, and builds.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$build/venv
cmake_options=()

# Runs a command while no other script of this checkout installs anything, since .ci/run starts two.
exclusively() {
  flock --close "$root/scripts" "$@"
}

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
  exclusively "${sudo[@]}" apt-get update -qq
  exclusively "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_python_packages() {
  install_packages ca-certificates python3-venv
  [[ -x $venv/bin/pip ]] || exclusively python3 -m venv "$venv"
  exclusively "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$1"
}

require_micromamba() {
  command -v micromamba >/dev/null && return
  echo "This needs micromamba, to install compilers from conda-forge; put it on the PATH." >&2
  return 1
}

# Makes the folder $2 the conda environment that the file $1 describes, unless it is that already.
install_conda_environment() {
  cmp --silent "$1" "$2/environment.yml" && return
  require_micromamba
  rm -rf "$2"
  micromamba create --quiet --yes --prefix "$2" --file "$1" >&2
  cp "$1" "$2/environment.yml"
}

# Makes later builds include the Python package, as the tests and the linters need.
enable_python_package() {
  install_packages python3-dev
  install_python_packages "$root/tests/requirements.txt"
  cmake_options+=(-DTIEPOINT_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python")
}

# Installs the libraries and configures $build. TIEPOINT_PRESET may name a preset other than release.
configure() {
  install_packages cmake g++ libbenchmark-dev libboost-program-options-dev libceres-dev \
    libeigen3-dev libexempi-dev libexif-dev libfmt-dev libgmock-dev libgtest-dev libhdf5-dev \
    libheif-dev libjpeg-dev libnanoflann-dev libpng-dev libsqlite3-dev libtiff-dev libutf8proc-dev \
    libwebp-dev libxxhash-dev libzip-dev ninja-build nlohmann-json3-dev opencl-c-headers \
    pkg-config zlib1g-dev
  # Newer systems have libheif's decoders in packages of their own.
  if dpkg -L libheif1 2>/dev/null | grep -E 'libheif\.so\.1\.(1[6-9]|[2-9][0-9])' >/dev/null; then
    install_packages libheif-plugin-dav1d libheif-plugin-libde265
  fi
  # CMake itself ignores CUDAARCHS once a folder has architectures.
  cmake -S "$root" -B "$build" --preset "${TIEPOINT_PRESET:-release}" --log-level=WARNING \
    ${CUDAARCHS:+"-DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS"} "${cmake_options[@]}" >&2
}

# Builds the targets that it is given, and says which GPUs they serve.
build_targets() {
  configure
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
  sed -n 's/^TIEPOINT_GPU_REPORT:INTERNAL=//p' "$build/CMakeCache.txt" >&2
}
