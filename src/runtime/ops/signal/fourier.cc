// Discrete Fourier transforms of the last one or two axes, an axis at a time, by Eigen's FFT in complex128.

#include <algorithm>
#include <complex>
#include <span>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "base/core/elements.h"
#include "runtime/kernel/kernel_call.h"
#include "runtime/kernel/strided.h"

namespace sparseflow::kernels {
namespace {

using Phasor = std::complex<double>;

enum class Direction { Forward, Inverse };

// Transforms each line along an axis in place. The inverse divides by the length.
void transform_axis(Tensor& tensor, int axis, Direction direction) {
  if (tensor.size() == 0) return;
  const int64_t length = tensor.dim(axis);
  if (length == 1) return;  // a single value is its own transform, and Eigen cannot plan one
  const int64_t step = tensor.shape().axes(axis + 1).elements();
  Eigen::FFT<double> plan;
  std::vector<Phasor> given(length);
  std::vector<Phasor> transformed(length);
  for (int64_t line = 0; line < tensor.size() / length; ++line) {
    Phasor* const first = &tensor.mutable_values<Phasor>()[line / step * step * length + line % step];
    for (int64_t i = 0; i < length; ++i) given[i] = first[i * step];
    if (direction == Direction::Forward) {
      plan.fwd(transformed.data(), given.data(), length);
    } else {
      plan.inv(transformed.data(), given.data(), length);
    }
    for (int64_t i = 0; i < length; ++i) first[i * step] = transformed[i];
  }
}

// A complex128 copy of the corner of a tensor that has this shape.
Tensor complex_corner(const Tensor& tensor, const Shape& shape) {
  if (shape.elements() == 0) return {DataType::Complex128, shape};
  return cast(strided_copy(tensor, 0, shape, row_major_steps(tensor.shape()), shape), DataType::Complex128).clone();
}

void transform_complex(KernelCall& call, int axes, Direction direction) {
  const Tensor& input = call.input(0).of_rank_at_least(axes);
  Tensor result = complex_corner(input, input.shape());
  for (int axis = input.rank() - axes; axis < input.rank(); ++axis) transform_axis(result, axis, direction);
  call.outputs[0] = cast(result, input.dtype());
}

// The input's shape, with fft_length on the transformed axes.
Shape signal_shape(const KernelCall& call, int axes) {
  const bool is_single = call.attr<DataType>("Treal") == DataType::Float;
  if (is_single != (call.attr<DataType>("Tcomplex") == DataType::Complex64)) {
    refuse("Treal and Tcomplex must have the same precision");
  }
  const Tensor& input = call.input(0).of_rank_at_least(axes);
  return input.shape().axes(0, input.rank() - axes) + call.input("fft_length").shaped({axes}).as_shape();
}

// A real signal's spectrum is symmetric, so only the first half of its last axis is kept.
Shape spectrum_shape(Shape signal) {
  int64_t& length = signal[signal.rank() - 1];
  if (length > 0) length = length / 2 + 1;
  return signal;
}

Tensor cropped_input(const KernelCall& call, const Shape& shape) {
  const Tensor& input = call.inputs[0];
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (input.dim(axis) < shape[axis]) {
      refuse("axis {} of input must have at least {} elements for this fft_length, but has {}", axis, shape[axis],
             input.dim(axis));
    }
  }
  return complex_corner(input, shape);
}

void transform_real(KernelCall& call, int axes) {
  const Shape shape = signal_shape(call, axes);
  const int last = shape.rank() - 1;
  Tensor signal = cropped_input(call, shape);
  transform_axis(signal, last, Direction::Forward);
  Tensor spectrum = complex_corner(signal, spectrum_shape(shape));
  for (int axis = shape.rank() - axes; axis < last; ++axis) transform_axis(spectrum, axis, Direction::Forward);
  call.outputs[0] = cast(spectrum, call.attr<DataType>("Tcomplex"));
}

void invert_to_real(KernelCall& call, int axes) {
  const Shape shape = signal_shape(call, axes);
  const int last = shape.rank() - 1;
  Tensor half = cropped_input(call, spectrum_shape(shape));
  for (int axis = shape.rank() - axes; axis < last; ++axis) transform_axis(half, axis, Direction::Inverse);
  Tensor whole(DataType::Complex128, shape);
  const int64_t length = shape[last];
  const int64_t kept = half.dim(last);
  for (int64_t row = 0; row * length < whole.size(); ++row) {
    const std::span<const Phasor> from = half.values<Phasor>().subspan(row * kept, kept);
    const std::span<Phasor> to = whole.mutable_values<Phasor>().subspan(row * length, length);
    for (int64_t i = 0; i < length; ++i) to[i] = i < kept ? from[i] : std::conj(from[length - i]);
  }
  transform_axis(whole, last, Direction::Inverse);
  call.outputs[0] = cast(whole, call.attr<DataType>("Treal"));
}

}  // namespace

void fft(KernelCall& call) { transform_complex(call, 1, Direction::Forward); }
void fft_2d(KernelCall& call) { transform_complex(call, 2, Direction::Forward); }
void inverse_fft(KernelCall& call) { transform_complex(call, 1, Direction::Inverse); }
void inverse_fft_2d(KernelCall& call) { transform_complex(call, 2, Direction::Inverse); }
void real_fft(KernelCall& call) { transform_real(call, 1); }
void real_fft_2d(KernelCall& call) { transform_real(call, 2); }
void inverse_real_fft(KernelCall& call) { invert_to_real(call, 1); }
void inverse_real_fft_2d(KernelCall& call) { invert_to_real(call, 2); }

}  // namespace sparseflow::kernels
