# The compilers of the wheel, and those of its libraries that are headers alone or are written in C.
channels: [conda-forge]
dependencies:
  # The wheel runs on any glibc that is as new as this sysroot's.
  - sysroot_linux-64=2.28
  - gxx_linux-64=14
  # A program built with any CUDA 12 runs on driver 525. This one knows both Pascal and Blackwell.
  - cuda-version=12.9
  - cuda-cccl
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-nvcc-impl
  - cuda-nvtx-dev
  - cmake>=3.26
  - make
  - ninja
  - pkg-config
  # Python 3.12 has the oldest stable ABI that nanobind can use.
  - python=3.12
  - pip

  - ceres-solver=2.2
  - eigen=5
  # This version must be that of the source in packaging/libraries.
  - libboost-headers=1.83
  - nanoflann=1.6
  - nlohmann_json=3
  - opencl-headers

  - dav1d-dev
  - expat
  - libdeflate
  - libexif
  - libjpeg-turbo
  - liblzma-devel
  - libpng
  # SQLite's other build links ICU, which is larger than the rest of the wheel.
  - libsqlite=*=h0*
  - libutf8proc
  - libwebp-base
  - xxhash
  - zlib
  - zstd
