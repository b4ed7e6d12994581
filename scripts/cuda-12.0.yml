# The oldest CUDA Toolkit that Tiepoint supports, for scripts/test-cuda-12.
channels: [conda-forge]
dependencies:
  - cuda-version=12.0
  - cuda-cccl
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-nvcc-impl
