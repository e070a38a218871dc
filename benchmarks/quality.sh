# Untuned models beside their peers' best: ./dev bench quality FOLDER
set -euo pipefail
(($#)) || { echo "Skipped: this needs the folder of tables that docs/benchmarks.md lists." && exit; }
for learner in linear trees; do
  python3 benchmarks/default_quality.py build/release/bin/sparseflow $learner "$1"
done
