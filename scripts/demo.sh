# Trains on WordNet's definitions. Start it through `./dev demo`.
set -euo pipefail
source scripts/install.sh
wordnet=$(wordnet_folder)

sparseflow=build/release/bin/sparseflow
folder=build/demo
mkdir -p $folder
python3 scripts/demo_data.py "$wordnet" $folder

echo "Which part of speech does a definition define? The data is WordNet 3.0, from Princeton University."
show() { echo -e "\n\$ $*" && "$@"; }
show head -n 3 $folder/train.csv
show $sparseflow train linear $folder/train.csv --label part_of_speech -o $folder/model --report $folder/report.html
show $sparseflow evaluate $folder/model $folder/test.csv
cat <<END

Open the report in a browser: $PWD/$folder/report.html

Try next:
  $sparseflow inspect $folder/model --top 20
  $sparseflow predict $folder/model $folder/test.csv --keep definition | head
  $sparseflow train trees YOUR.csv --label YOUR_COLUMN -o your.model
END
