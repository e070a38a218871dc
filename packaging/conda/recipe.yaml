# For rattler-build, which `./dev conda` runs. The package has the program, the C++ library and the Python package.
context:
  version: 0.1.0

package:
  name: sparseflow
  version: ${{ version }}

source:
  path: ../..

build:
  python:
    version_independent: true # the stable ABI
  script:
    # MPI is left out, so that the package does not choose one for the environment.
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
    - cmake --build build --parallel $CPU_COUNT
    - cmake --install build
    # In the same folder, only the bindings are left to compile.
    - $PYTHON -m pip install . --no-deps --no-build-isolation -Cbuild-dir=build
    # Here the program needs no launcher.
    - mv $SP_DIR/sparseflow.scripts/sparseflow $PREFIX/bin
    - find $SP_DIR -name '_sparseflow_launcher*' -delete

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
    - ninja
  host:
    - cli11
    - eigen
    - fast_float
    - fmt
    - libarrow
    - libboost-headers
    - libgrpc
    - libhwy
    - libiconv
    - libparquet
    - libutf8proc
    - nanobind >=2.4,<3
    - nlohmann_json
    - numpy >=2
    - pip
    - python 3.12.*
    - python-abi3
    - rapidjson
    - re2
    - scikit-build-core
    - snappy
    - tsl_robin_map
    - zlib
    - zstd
  run:
    - numpy
    - python
    - tzdata
  ignore_run_exports:
    from_package: [eigen, libhwy] # only their headers are used

tests:
  - script:
      - sparseflow --version | grep -F ${{ version }}
      - python -c "import sparseflow"

about:
  summary: Linear models, boosted trees and embeddings from raw data, and TensorFlow's sparse-learning ops
  license: Apache-2.0
  license_file: LICENSE
