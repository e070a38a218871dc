# ONNX Runtime and TensorFlow run our ONNX and SavedModel exports, and give our predictions. SPARSEFLOW_TABLES names a
# folder of further tables, as check_exports.py describes.
set -euo pipefail
source scripts/install.sh
export TF_CPP_MIN_LOG_LEVEL=3 PYTHONPATH=tests/support:tests/peers:build/release/python
python=$(runtime_python)
"$python" -B -m unittest tests/peers/check_exports_from_python.py
"$python" -B tests/peers/check_exports.py
[[ -z ${SPARSEFLOW_TABLES:-} ]] || "$python" -B tests/peers/check_exports.py --tables "$SPARSEFLOW_TABLES"
