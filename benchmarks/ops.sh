# Ops beside TensorFlow's own library: ./dev bench ops [WORKLOAD...]
set -euo pipefail
python3 benchmarks/op_bench.py build/release/lib/libtensorflow.so "$@"
