# Ranking trees beside LightGBM and XGBoost: ./dev bench ranking [--tables FOLDER] [--only quality|real|made-up]
set -euo pipefail
source scripts/install.sh
"$(peer_python)" -B benchmarks/ranking_bench.py build/release/bin/sparseflow "$@"
