# The wheels need only glibc 2.28, and work in new environments. That on the stable ABI works in two Pythons, and
# beside TensorFlow.
set -euo pipefail
source tests/peers/installed.bash
rm -f dist/*.whl
./dev wheel 3.10 3.11 3.12

for pair in 3.10:cp310-cp310 3.11:cp311-cp311 3.12:cp312-abi3 3.13:cp312-abi3; do
  version=${pair%:*}
  wheel=$(ls "$PWD"/dist/*-"${pair#*:}"-manylinux_2_28_*.whl)
  (($(stat -c %s "$wheel") < 10000000))
  python=$(conda_environment "cpython-$version" "python=$version" pip)/bin/python
  check_with_pip "$python" "$wheel[parquet]"
  if ldd "$environment"/lib/python$version/site-packages/sparseflow/_native*.so | grep -E '(fmt|re2|snappy|utf8proc|zstd)' | grep -vF "=> $scratch"; then
    echo "The wheel lacks those libraries." >&2 && exit 1
  fi
done
[[ ! $(readelf --dynamic "$environment"/lib/python$version/site-packages/sparseflow*/*.so* | grep -F "$CACHE") ]]
ls "$environment"/lib/python$version/site-packages/sparseflow-*.dist-info/licenses/libre2/* >/dev/null
PYTHONUSERBASE=$scratch/user "$python" -m pip install --quiet --user --no-warn-script-location "$wheel"
PYTHONUSERBASE=$scratch/user "$scratch/user/bin/sparseflow" --version
audit=$(python_environment abi3audit abi3audit)
"$audit/bin/abi3audit" --strict "$wheel"

python=$(conda_environment cpython-3.12 python=3.12 pip)/bin/python
beside=$(PYTHON=$python python_environment tensorflow-3.12 tensorflow-cpu==2.19.1)
cd "$scratch"
printf 'x,y\n' >t.csv && seq 60 | awk '{ print $1 "," 2.5 * $1 }' >>t.csv
"$beside/bin/pip" install --quiet --disable-pip-version-check --force-reinstall --no-deps "$wheel"
for imports in "tensorflow as tf, sparseflow as sf" "sparseflow as sf, tensorflow as tf"; do
  TF_CPP_MIN_LOG_LEVEL=3 "$beside/bin/python" -c "
import $imports
arguments = dict(input=['a', 'b', 'a longer string than a cell holds'], num_buckets=1000003)
assert list(sf.raw_ops.StringToHashBucketFast(**arguments)) == list(tf.raw_ops.StringToHashBucketFast(**arguments))
assert sf.raw_ops.Cast(x=tf.constant([1.5]), DstT=tf.int32)[0] == 1
sf.TreesRegressor().fit('t.csv').export('exported', 'saved-model')
theirs = tf.saved_model.load('exported').signatures['serving_default'](x=tf.constant([10.0]))['prediction']
assert abs(theirs[0] - sf.saved_model.load('exported').signatures['serving_default'](x=[10])['prediction'][0]) < 1e-4"
done
