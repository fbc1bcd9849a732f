# Everything that builds and tests convoy, without root:
#   micromamba create -f environment.yml && micromamba activate convoy     (or conda env create, conda activate)
name: convoy
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - make
  - ccache
  - go-md2man
  - cli11
  - fast_float
  - fmt
  - libhwloc
  - libhwy
  - libiconv
  - libutf8proc
  - libprotobuf
  - nlohmann_json
  - onednn>=3=omp*
  - openmpi>=5
  - simdjson
  - tomlplusplus
  - xxhash
  - bzip2
  - libarchive
  - libjpeg-turbo
  - liblzma-devel
  - libpng
  - zlib
  - zstd
  # Optional readers
  - hdf5=*=nompi*
  - libparquet>=23
  - libtiff
  - libwebp-base
  # Tests
  - gtest
  - gmock
  - bats-core
  - parallel
  - jq
  - python=3.12
  - numpy
  - pillow
  - h5py
  - nibabel
  - tifffile
  - onnx
  - pyarrow-core
  - xz
  - strace
  - zsh
