# build_wheels [PYTHON_VERSION...] makes the source distribution and wheels in dist/. Sourced by ./dev and the checks.

# The wheel for this Python is on the stable ABI, and serves every later one.
STABLE_ABI_PYTHON=3.12

# wheel_tools PYTHON_VERSION prints the folder of that Python and of what pyproject.toml needs for a build.
wheel_tools() {
  local python requirements folder
  python=$(conda_environment "cpython-$1" "python=$1" pip) || return
  mapfile -t requirements < <(python3 -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")')
  folder=$(PYTHON=$python/bin/python python_environment "wheel-$1" auditwheel build "${requirements[@]}") && echo "$folder/bin"
}

# conda-forge's compiler links with an old glibc, and the C++ library is linked in, so the wheels run on older systems
# than this one. Arrow's libraries are left to pyarrow.
build_wheels() (
  use_conda
  need_packages "${BUILD_PACKAGES[@]}" patchelf && gather_licences build/licences || exit
  local version tools
  local linking="$CONDA_PACKAGE_LINKING -static-libstdc++ -Wl,--exclude-libs,ALL"
  local options=("${TOOL_OPTIONS[@]}" "-DSPARSEFLOW_LICENCES=$PWD/build/licences" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  options+=(-DCMAKE_{EXE,MODULE}_LINKER_FLAGS="$linking")
  options+=(-DCMAKE_CXX_STANDARD_LIBRARIES=-lgcc) # the static one, since only a new libgcc_s converts float16
  for version in "${@:-$STABLE_ABI_PYTHON}"; do
    tools=$(wheel_tools "$version") &&
      rm -rf build/wheel/{plain,CMakeCache.txt} && # the cache names the last Python
      CCACHE_BASEDIR=$PWD "$tools/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir build/wheel/plain . \
        -Cbuild-dir=build/wheel "${options[@]/#/-Ccmake.args=}" &&
      "$tools/auditwheel" repair --plat "manylinux_2_28_$(uname -m)" --only-plat --zip-compression-level 9 \
        --exclude 'libarrow.so*' --exclude 'libparquet.so*' --wheel-dir dist build/wheel/plain/*.whl || exit
  done
  "$tools/python" -m build --sdist --no-isolation --outdir dist .
)
