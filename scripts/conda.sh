# Tools and libraries from conda-forge, for an account that cannot install Debian's. Sourced by install.sh.

# What stands in for each Debian package. The versions are near Debian 12's. These builds of fmt, RE2 and Snappy also
# ask no more of the system's C++ library than manylinux_2_28 allows, so a wheel may carry them.
declare -A CONDA_PACKAGES=(
  [g++]="gxx=12 sysroot_linux-$(uname -m | sed s/x86_64/64/)=2.28" [cmake]=cmake [ninja-build]=ninja [ccache]=ccache [mold]=mold
  [python3]=python=3.12 [python3-dev]=python=3.12 [python3-venv]=pip [ca-certificates]=ca-certificates [tzdata]=tzdata
  [libboost1.81-dev]=libboost-headers=1.82 [libcli11-dev]=cli11=2.3 [libeigen3-dev]=eigen=3.4
  [libfast-float-dev]=fast_float=6 [libfmt-dev]=fmt=9 [libgmock-dev]=gmock [libgtest-dev]=gtest [libhwy-dev]=libhwy=1.1
  [libre2-dev]=re2=2022.06.01 [libsnappy-dev]=snappy=1.1 [libutf8proc-dev]=libutf8proc=2.8 [libzstd-dev]=zstd
  [nlohmann-json3-dev]=nlohmann_json [rapidjson-dev]=rapidjson [robin-map-dev]=tsl_robin_map [zlib1g-dev]=zlib
  [libgrpc-dev]=libgrpc=1.51 [libopenmpi-dev]=openmpi [openmpi-bin]=openmpi [patchelf]=patchelf
)
CONDA_TOOLS=$CACHE/tools
# For what leaves this machine: conda's GCC would otherwise make every program search CONDA_TOOLS for libraries.
CONDA_PACKAGE_LINKING="-fuse-ld=mold -specs=$CONDA_TOOLS/no-rpath.specs"

conda_program() {
  type -P micromamba || type -P mamba || type -P conda
}

# conda_environment NAME PACKAGE... prints the folder of an environment that holds these conda-forge packages.
conda_environment() {
  local folder=$CACHE/$1 verb=create program package missing=()
  shift
  for package; do grep -qsxF "$package" "$folder/requested" || missing+=("$package"); done
  if ((${#missing[@]})); then
    if ! program=$(conda_program); then
      echo "This needs micromamba, mamba or conda on the PATH, to install ${missing[*]} from conda-forge." >&2
      return 1
    fi
    echo "Installing ${missing[*]} from conda-forge, in $folder" >&2
    [[ -s $folder/conda-meta/history ]] && verb=install
    "$program" "$verb" --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${missing[@]}" >&2 || return
    printf '%s\n' "${missing[@]}" >>"$folder/requested"
  fi
  echo "$folder"
}

# need_conda_packages DEBIAN_PACKAGE... installs what stands in for them, and names those for which nothing does.
need_conda_packages() {
  local package wanted=() others=()
  for package; do
    if [[ ${CONDA_PACKAGES[$package]:-} ]]; then
      wanted+=(${CONDA_PACKAGES[$package]})
    elif ! has_debian_package "$package" && ! hash "$package" 2>/dev/null; then
      others+=("$package")
    fi
  done
  ((${#others[@]} == 0)) || echo "These do not come from conda-forge. What needs them fails unless you have them: ${others[*]}" >&2
  conda_environment tools "${wanted[@]}" >/dev/null || return
  # Some of them bring GNU's libiconv. Without its header we use glibc's, as on Debian, and a wheel need not carry it.
  rm -f "$CONDA_TOOLS/include/iconv.h"
  # The rule for linking, without that search path. There is none until the compiler is installed.
  sed -n '/^[*]link_command:/,/^$/ { s/%{!static:-rpath [^}]*}//; p }' "$CONDA_TOOLS"/lib/gcc/*/*/specs \
    >"$CONDA_TOOLS/no-rpath.specs" 2>/dev/null || true
}

# conda_licences DEBIAN_PACKAGE prints the folder of its stand-in's licences, which stay in conda's own cache.
conda_licences() {
  local name=${CONDA_PACKAGES[$1]%%=*}
  python3 -c 'import json, sys; print(json.load(sys.stdin)["link"]["source"] + "/info/licenses")' <"$CONDA_TOOLS/conda-meta/$name"-[0-9]*.json
}

# Makes this shell and its children use conda-forge's tools. CMake then sees none of the system's libraries.
use_conda() {
  export SPARSEFLOW_TOOLS=conda CC=gcc CXX=g++
  [[ $PATH == "$CONDA_TOOLS/bin:"* ]] || PATH=$CONDA_TOOLS/bin:$PATH
  # An activated environment's flags would lead to its libraries.
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_ARGS CMAKE_PREFIX_PATH
  TOOL_OPTIONS=("-DCMAKE_PREFIX_PATH=$CONDA_TOOLS" -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -DCMAKE_INSTALL_LIBDIR=lib
    -DCMAKE_{BUILD,INSTALL}_RPATH="$CONDA_TOOLS/lib" -DCMAKE_INSTALL_REMOVE_ENVIRONMENT_RPATH=ON)
}
