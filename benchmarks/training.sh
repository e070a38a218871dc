# The trainers beside their peers: ./dev bench training [--tables FOLDER] [WORKLOAD...]
set -euo pipefail
source scripts/install.sh
need_packages dict-gcide wordnet-base dataset-fashion-mnist liblinear-tools
[[ -e $CACHE/data/fashion.test.svm ]] || python3 benchmarks/prepare_data.py "$CACHE/data"
"$(peer_python)" -B benchmarks/train_bench.py --data "$CACHE/data" build/release/bin/sparseflow "$@"
