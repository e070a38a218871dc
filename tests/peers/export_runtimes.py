"""Each runtime of an export: the dtypes of its inputs, and a function from NumPy arrays to NumPy arrays."""

import json

import numpy as np


class OnnxRuntime:
    format = "onnx"
    # It is fed the very doubles that we read.
    tolerance = 1e-5

    def __init__(self, path):
        import onnx
        import onnxruntime

        onnx.checker.check_model(path, full_check=True)
        others = {node.op_type for node in onnx.load(path).graph.node if node.domain not in ("", "ai.onnx.ml")}
        assert others <= {"Tokenizer"}, others
        self.session = onnxruntime.InferenceSession(path)
        types = {"string": object, "double": np.float64, "float": np.float32, "int64": np.int64}
        self.dtypes = {given.name: types[given.type[len("tensor(") : -1]] for given in self.session.get_inputs()}

    def run(self, inputs):
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, inputs), strict=True))

    def classes(self, outputs):
        return json.loads(self.session.get_modelmeta().custom_metadata_map["classes"])


class TensorFlow:
    format = "saved-model"
    # Its numbers are rounded to float32 first, and a linear model of collinear columns magnifies that.
    tolerance = 1e-4

    def __init__(self, path):
        import tensorflow as tf

        self.constant = tf.constant
        self.loaded = tf.saved_model.load(str(path))
        self.signature = self.loaded.signatures["serving_default"]
        self.specs = self.signature.structured_input_signature[1]
        self.dtypes = {name: spec.dtype.as_numpy_dtype for name, spec in self.specs.items()}

    def run(self, inputs):
        tensors = {name: self.constant(values, self.specs[name].dtype) for name, values in inputs.items()}
        outputs = {name: tensor.numpy() for name, tensor in self.signature(**tensors).items()}
        decoded = np.frompyfunc(bytes.decode, 1, 1)
        return {name: decoded(values) if values.dtype == object else values for name, values in outputs.items()}

    def classes(self, outputs):
        return list(outputs["classes"][-1])


RUNTIMES = (OnnxRuntime, TensorFlow)
