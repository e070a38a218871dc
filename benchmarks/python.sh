# The Python package beside the command, LightGBM and scikit-learn: ./dev bench python
set -euo pipefail
source scripts/install.sh
need_packages libgomp1
python=$(python_environment bench scikit-learn pandas lightgbm)/bin/python
"$python" -m pip install --quiet --disable-pip-version-check --force-reinstall --no-deps "$(build_wheel)"
"$python" -B benchmarks/python_bench.py "$(benchmark_data)"
