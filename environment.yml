# Everything that builds, tests and lints mxc. `./dev` installs it outside the checkout.
name: mxc
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx_linux-64=14.4
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  # Libraries
  - onednn=3.13.4=omp*
  - libonnx=1.22.0
  - libprotobuf=7.35.1
  - eigen=5.0.1
  - libhwy=1.4.0
  - cli11=2.7.2
  - fmt=12.2.0
  - nlohmann_json=3.12.0
  - libzip=1.12.1
  - openssl=3.6.5
  - xxhash=0.8.3
  - dlpack=1.3
  - nanobind=2.12.0
  - graphviz=14.1.2
  # Packages
  - auditwheel=6.6.0
  - patchelf=0.19.2
  - pkg-config=0.29.2
  # Tests; llvmdev is there for FileCheck
  - gtest=1.18.0
  - lit=22.1.1
  - llvmdev=22.1.0
  # The sanitizer builds; GCC's OpenMP gives ThreadSanitizer false races.
  - clang-22=22.1.0
  - llvm-openmp=22.1.8
  # The CUDA emulator: fibers, and CuTe with the headers that it needs. nvcc is the machine's own.
  - libboost-devel=1.91.0
  - cutlass=4.3.5
  - cuda-cccl_linux-64=13.0.85
  - cuda-crt-dev_linux-64=13.0.88
  - cuda-cudart-dev_linux-64=13.0.96
  # Checks on the compiled CUDA code
  - cuda-cuobjdump=13.0.85
  - cuda-nvdisasm=13.0.85
  # Linters
  - python=3.12
  - numpy=2.5
  - clang-tools=22.1.0
  - ruff=0.16.9
  - mypy=1.20.0
