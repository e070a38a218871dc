# Several labels a row, beside fastText and liblinear: ./dev bench tagging [--only SET|TOOL]...
set -euo pipefail
source scripts/install.sh
need_packages wordnet-base dict-foldoc fasttext
data=$CACHE/tagged-data
[[ -e $data/foldoc.test.csv ]] || python3 -B benchmarks/tagged_data.py "$data"
"$(peer_python)" -B benchmarks/tagging_bench.py "$data" "$@"
