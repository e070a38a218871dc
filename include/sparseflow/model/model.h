#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What every kind of model has: a record of its training, and a file.

namespace sparseflow {

class ByteWriter;

// Model files hold these numbers.
enum class ModelKind : uint8_t { Linear, Trees, Embeddings, Recommender };

// Numbers by name, in the order in which they are best read.
class Metrics {
 public:
  void set(std::string_view name, double value);
  bool contains(std::string_view name) const;
  // A name that is not there is Code::NotFound.
  double at(std::string_view name) const;

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<std::pair<std::string, double>> entries_;
};

// Its name in release 0.1.0.
using Figures = Metrics;

// How the loss fell, or how it varied with a setting.
struct Curve {
  std::string x_name;
  std::string y_name;
  std::vector<double> x;
  std::vector<double> y;
};

// How a model came to be. It holds no times or paths, so that the same training gives the same file.
struct TrainingRecord {
  uint64_t rows = 0;
  std::vector<std::pair<std::string, std::string>> options;
  // What training chose or reached, such as l2 and duality_gap.
  Metrics outcome;
  // On rows that were held out, beside a constant's. Empty if none were.
  Metrics validation;
  Metrics constant_validation;
  std::string validation_method;
  Curve curve;
};

class Model {
 public:
  virtual ~Model() = default;

  virtual ModelKind kind() const = 0;
  virtual const TrainingRecord& record() const = 0;

  // The file appears whole or not at all. load_model() opens it.
  void save(const std::string& path) const;
  std::string to_bytes() const;

  // For save(): the sections that are this kind's own.
  virtual void write(ByteWriter& writer) const = 0;
};

// An empty path, or a file that is not there, is no error.
void remove_checkpoint(const std::string& path);

}  // namespace sparseflow
