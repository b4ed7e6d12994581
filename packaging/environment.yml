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
  # Any Python will do, since the module keeps to the stable ABI of 3.10.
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
  - libsqlite=3.53.4=h0737f62_103
  - libutf8proc
  - libwebp-base
  - xxhash
  - zlib
  - zstd
