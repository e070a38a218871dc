# The recommender beside implicit's ALS: ./dev bench recommending [--tables FOLDER] [quality|speed|scale...]
set -euo pipefail
source scripts/install.sh
need_packages libgomp1
"$(python_environment recommending implicit==0.7.3 pandas)/bin/python" -B benchmarks/recommending_bench.py "$@"
