# gensim loads our export, and finds the same neighbours.
set -euo pipefail
source scripts/install.sh
PYTHONPATH=tests/support "$(peer_python)" -B -m unittest tests/peers/check_gensim.py
