# The trainers beside their peers: ./dev bench training [--tables FOLDER] [WORKLOAD...]
set -euo pipefail
source scripts/install.sh
need_packages liblinear-tools
"$(peer_python)" -B benchmarks/train_bench.py --data "$(benchmark_data)" build/release/bin/sparseflow "$@"
