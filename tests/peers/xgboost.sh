# XGBoost loads our exports, and agrees on predictions and contributions.
set -euo pipefail
source scripts/install.sh
PYTHONPATH=tests/support "$(peer_python)" -B -m unittest tests/peers/check_xgboost.py
