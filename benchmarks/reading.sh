# Reading a table beside Polars and pyarrow, and predicting from a stream: ./dev bench reading
set -euo pipefail
source scripts/install.sh
"$(test_python)" -B benchmarks/read_bench.py
