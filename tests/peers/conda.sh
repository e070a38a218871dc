# The conda package builds, and works in a new environment, gRPC's module included.
set -euo pipefail
source tests/peers/installed.bash
rm -rf dist/conda
./dev conda
"$(conda_program)" create --yes --quiet --prefix "$scratch/new" --override-channels \
  --channel "file://$PWD/dist/conda" --channel conda-forge sparseflow python=3.13
check_installed "$scratch/new" Program PythonPackage Grpc
