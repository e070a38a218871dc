# pip builds and installs the source distribution, and a git URL, with the system's compiler and libraries.
set -euo pipefail
source tests/peers/installed.bash
need_system_packages "${BUILD_PACKAGES[@]}" python3-dev python3-venv git
tools=$(python_environment sdist build)
"$tools/bin/python" -m build --sdist --outdir "$scratch" . >/dev/null

# With a build folder like those of ./dev, ccache has most of the objects.
export CMAKE_CXX_COMPILER_LAUNCHER=ccache SKBUILD_BUILD_DIR=build/pip CCACHE_BASEDIR=$scratch TMPDIR=$scratch
# Older pips refuse a named git URL that has no host.
for url in "file://$(echo "$scratch"/*.tar.gz)" "git+file://localhost$PWD"; do
  check_with_pip python3 "sparseflow[parquet] @ $url"
done
