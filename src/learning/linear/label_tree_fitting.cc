#include "learning/linear/label_tree_fitting.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "learning/features/build_matrix.h"
#include "learning/linear/preconditioner.h"
#include "learning/training/training_set.h"

namespace sparseflow::linear {
namespace {

// Some consecutive children of a node, which are fitted at once.
struct ChildrenJob {
  size_t tree;
  size_t node;
  OutputRange children;
  double cost;  // about its rows
  ChildModels models;
  Certificate certificate;
};

// Passes on that work goes on, as the progress of all nodes. By that the caller can also stop it.
class NodeMonitor final : public Monitor {
 public:
  NodeMonitor(Monitor& outer, double fraction) : outer_(outer), fraction_(fraction) {}
  void progress(std::string_view stage, double /*fraction*/, std::string_view /*detail*/) override {
    outer_.progress(stage, fraction_, "");
  }

 private:
  Monitor& outer_;
  const double fraction_;
};

// The rows that reach a node, as a data set of their own, in which a row's labels are the node's children.
class NodeRows {
 public:
  // `new_columns` is scratch memory, with a 0 for each column of the problem.
  NodeRows(const LabelTree& tree, size_t node, const Problem& problem, const RowsByLabel& rows_by_label,
           std::vector<uint32_t>& new_columns, const RunContext& context) {
    const Buffer<uint64_t> pairs = rows_and_children(tree, node, rows_by_label, context.memory);
    // Only at the root do rows without a label count.
    if (node == 0) {
      rows_.assign(problem.rows.begin(), problem.rows.end());
    } else {
      for (const uint64_t pair : pairs) rows_.push_back(row_of(pair));
      rows_.erase(std::unique(rows_.begin(), rows_.end()), rows_.end());
    }
    make_targets(pairs, problem.targets, context.memory);
    make_matrix(problem.matrix, new_columns, context);
  }

  size_t size() const { return rows_.size(); }

  SparseMatrix matrix;
  Targets targets;
  std::vector<uint32_t> columns;  // the problem's, for each of the matrix's

 private:
  static uint32_t row_of(uint64_t pair) { return static_cast<uint32_t>(pair >> 32); }

  // Ascending pairs, with the row in the upper half.
  static Buffer<uint64_t> rows_and_children(const LabelTree& tree, size_t number, const RowsByLabel& rows_by_label,
                                            const MemoryBudget& memory) {
    const LabelTree::Node& node = tree.nodes[number];
    Buffer<uint64_t> pairs(memory);
    for (uint32_t child = 0; child < node.count; ++child) {
      const size_t place = node.first + child;
      for (const uint32_t label : node.is_leaf ? std::span(&tree.labels[place], 1) : labels_below(tree, place)) {
        for (const uint64_t row : rows_by_label.of(label)) pairs.push_back(row << 32 | child);
      }
    }
    std::ranges::sort(pairs);
    pairs.resize(std::unique(pairs.begin(), pairs.end()) - pairs.begin());
    return pairs;
  }

  void make_targets(const Buffer<uint64_t>& pairs, const Targets& all, const MemoryBudget& memory) {
    Buffer<uint64_t> offsets(size() + 1, memory);
    Buffer<uint32_t> children(pairs.size(), memory);
    Buffer<double> weights(all.weights.empty() ? 0 : size(), memory);
    size_t next = 0;
    for (size_t i = 0; i < size(); ++i) {
      for (; next < pairs.size() && row_of(pairs[next]) == rows_[i]; ++next)
        children[next] = static_cast<uint32_t>(pairs[next]);
      offsets[i + 1] = next;
      if (!weights.empty()) weights[i] = all.weights[rows_[i]];
    }
    targets.labels = Buffer<double>(size(), memory).share();
    targets.weights = std::move(weights).share();
    targets.label_sets = {std::move(offsets).share(), std::move(children).share()};
  }

  void make_matrix(const SparseMatrix& all, std::vector<uint32_t>& new_columns, const RunContext& context) {
    for (const uint32_t number : rows_) {
      const SparseRow row = all.row(number);
      for (const uint32_t column : std::span(row.indices, row.size)) {
        if (new_columns[column] == 0) columns.push_back(column);
        new_columns[column] = 1;
      }
    }
    std::ranges::sort(columns);
    for (uint32_t i = 0; i < columns.size(); ++i) new_columns[columns[i]] = i;
    matrix = build_matrix(size(), columns.size(), context, [&](size_t place, RowSink& sink) {
      const SparseRow row = all.row(rows_[place]);
      for (size_t i = 0; i < row.size; ++i) sink.add(new_columns[row.indices[i]], row.values[i]);
    });
    for (const uint32_t column : columns) new_columns[column] = 0;
  }

  std::vector<uint32_t> rows_;  // the problem's, ascending
};

// From the solver's scores to log odds.
struct ScoreScale {
  double factor = 1;
  double shift = 0;
};

// What ranked the labels of the benchmark's sets best. A margin of 1 is a probability of about 99%. A label has few of
// its leaf's rows, so the hinge's boundary lies too near those, and is moved a third of a margin away.
ScoreScale score_scale(const Task& task, bool is_leaf) {
  if (task.has_probabilities()) return {};
  return {.factor = 4.5, .shift = is_leaf ? 1.5 : 0};
}

// Leaves out each weight that moves none of the rows' log odds by more than `max_effect`.
ChildModels sparse_models(const NodeRows& rows, std::span<const float> weights, std::span<const double> intercepts,
                          ScoreScale scale, double max_effect) {
  std::vector<float> largest_values(rows.columns.size());
  for (size_t at = 0; at < rows.matrix.indices.size(); ++at) {
    float& largest = largest_values[rows.matrix.indices[at]];
    largest = std::max(largest, std::abs(rows.matrix.values[at]));
  }
  ChildModels models;
  for (const double intercept : intercepts)
    models.intercepts.push_back(static_cast<float>(scale.factor * intercept + scale.shift));
  for (size_t column = 0; column < rows.columns.size(); ++column) {
    for (size_t child = 0; child < models.count(); ++child) {
      const auto weight = static_cast<float>(scale.factor * weights[column * models.count() + child]);
      if (std::abs(weight) * largest_values[column] <= max_effect) continue;
      models.children.push_back(static_cast<uint8_t>(child));
      models.weights.push_back(weight);
    }
    if (models.weights.size() == models.starts.back()) continue;
    models.columns.push_back(rows.columns[column]);
    models.starts.push_back(models.weights.size());
  }
  return models;
}

// Newton's method factorises a matrix of columns by columns for each child. That pays for a table with many rows, but
// most nodes have fewer rows than columns.
LinearOptions options_for_node(const LinearOptions& given, const Problem& problem) {
  // About how many of the factorisation's columns³ cost as much as one entry does in a fit by SDCA.
  constexpr double kCostOfEntry = 500;
  LinearOptions options;
  options.seed = given.seed;
  options.max_epochs = given.max_epochs;
  options.solver = given.solver;
  const auto entries = static_cast<double>(problem.matrix.indices.size());
  const bool is_dear =
      Preconditioner::is_dense(problem) && std::pow(problem.matrix.columns, 3) > kCostOfEntry * entries;
  if (given.solver == LinearSolver::Auto && is_dear) options.solver = LinearSolver::Sdca;
  return options;
}

// A leaf's label has few rows, from which a margin is a noisy guide. As in PfastreXML (Jain et al. 2016), its score
// also counts how near a row is to the centre of those. The mean score stays as it was.
void add_centres(const Problem& problem, OutputRange labels, std::span<float> weights, std::span<double> intercepts) {
  constexpr double kMarginPerCosine = 0.7;
  std::vector<float> centres(weights.size());
  std::vector<double> mean_row(problem.matrix.columns);
  const double unit = mean_weight(problem.targets, problem.rows, problem.context.collective);
  for (const uint32_t number : problem.rows) {
    const SparseRow row = problem.matrix.row(number);
    const double weight = problem.targets.weight(number) / unit / static_cast<double>(problem.rows.size());
    for (size_t i = 0; i < row.size; ++i) mean_row[row.indices[i]] += weight * row.values[i];
    for (const size_t label : problem.targets.label_sets.of(number)) {
      if (label < labels.first || label >= labels.first + labels.count) continue;
      for (size_t i = 0; i < row.size; ++i)
        centres[row.indices[i] * labels.count + label - labels.first] += static_cast<float>(weight * row.values[i]);
    }
  }
  std::vector<double> factors(labels.count);
  for (size_t column = 0; column < mean_row.size(); ++column) {
    for (size_t k = 0; k < labels.count; ++k) factors[k] += std::pow(centres[column * labels.count + k], 2);
  }
  for (double& factor : factors) {
    const double lengths = std::sqrt(factor * problem.mean_square_norm);
    factor = lengths > 0 ? kMarginPerCosine / lengths : 0;
  }
  for (size_t column = 0; column < mean_row.size(); ++column) {
    for (size_t k = 0; k < labels.count; ++k) {
      const double added = factors[k] * centres[column * labels.count + k];
      weights[column * labels.count + k] += static_cast<float>(added);
      intercepts[k] -= added * mean_row[column];
    }
  }
}

ChildModels fit_children(const LabelTree& tree, ChildrenJob& job, const NodeRows& rows, const Problem& whole,
                         const LinearOptions& options, const FitRequest& request, const RunContext& context) {
  // With many labels, most weights are below it, and leaving them out hardly changes a ranking.
  constexpr double kNegligibleEffect = 0.07;
  constexpr float kScoreOfUnseenLabel = -20;
  if (rows.size() == 0) return {.intercepts = std::vector<float>(job.children.count, kScoreOfUnseenLabel)};
  Task task;
  task.objective = whole.task.objective;
  task.is_multi_label = true;
  task.classes.resize(tree.nodes[job.node].count);
  std::vector<uint32_t> all_rows(rows.size());
  std::iota(all_rows.begin(), all_rows.end(), 0);
  const Buffer<float> square_norms = square_norms_of(rows.matrix, context);
  const Problem problem{.context = context,
                        .matrix = rows.matrix,
                        .targets = rows.targets,
                        .task = task,
                        .rows = all_rows,
                        .square_norms = square_norms,
                        .mean_square_norm = checked_mean_square_norm(square_norms, all_rows, context.collective),
                        .has_intercept = whole.has_intercept,
                        .l1 = whole.l1};
  const LinearOptions own_options = options_for_node(options, problem);
  Solver solver(problem, own_options, {job.children});
  job.certificate = solver.solve(request.l2, request.tolerance, request.stage, request.title);
  Buffer<float> weights;
  std::vector<double> intercepts;
  std::move(solver).move_weights_to(weights, intercepts);
  const bool is_in_tree = tree.nodes.size() > 1;
  const bool is_leaf = is_in_tree && tree.nodes[job.node].is_leaf;
  // The centres would undo the zeros that L1 makes, and the logistic loss's own probabilities.
  if (is_leaf && whole.l1 == 0 && whole.has_intercept && !task.has_probabilities())
    add_centres(problem, job.children, weights, intercepts);
  return sparse_models(rows, weights, intercepts, score_scale(task, is_leaf), is_in_tree ? kNegligibleEffect : 0);
}

// The children of `second` follow those of `first`.
ChildModels joined_models(const ChildModels& first, const ChildModels& second) {
  ChildModels both;
  std::ranges::set_union(first.columns, second.columns, std::back_inserter(both.columns));
  for (const ChildModels* part : {&first, &second})
    both.intercepts.insert(both.intercepts.end(), part->intercepts.begin(), part->intercepts.end());
  both.children.reserve(first.weights.size() + second.weights.size());
  both.weights.reserve(first.weights.size() + second.weights.size());
  const auto take = [&](const ChildModels& part, size_t first_child, uint32_t column, size_t& place) {
    if (place == part.columns.size() || part.columns[place] != column) return;
    for (size_t at = part.starts[place]; at < part.starts[place + 1]; ++at) {
      both.children.push_back(static_cast<uint8_t>(first_child + part.children[at]));
      both.weights.push_back(part.weights[at]);
    }
    ++place;
  };
  size_t first_place = 0;
  size_t second_place = 0;
  for (const uint32_t column : both.columns) {
    take(first, 0, column, first_place);
    take(second, first.count(), column, second_place);
    both.starts.push_back(both.weights.size());
  }
  return both;
}

// The dearest first, so that the threads end together. A node's jobs stay in the order of its children.
std::vector<ChildrenJob> plan_jobs(std::span<const LabelTree> trees, const RowsByLabel& rows) {
  std::vector<ChildrenJob> jobs;
  for (size_t tree = 0; tree < trees.size(); ++tree) {
    for (size_t number = 0; number < trees[tree].nodes.size(); ++number) {
      const LabelTree::Node& node = trees[tree].nodes[number];
      double cost = 1;
      for (const uint32_t label : labels_below(trees[tree], number)) cost += static_cast<double>(rows.of(label).size());
      const size_t groups = (node.count + kMaxLanes - 1) / kMaxLanes;
      for (size_t group = 0; group < groups; ++group) {
        const size_t begin = node.count * group / groups;
        const size_t end = node.count * (group + 1) / groups;
        jobs.push_back({.tree = tree, .node = number, .children = {begin, end - begin}, .cost = cost});
      }
    }
  }
  std::ranges::stable_sort(jobs, std::greater(), &ChildrenJob::cost);
  return jobs;
}

}  // namespace

Certificate fit_label_trees(std::span<LabelTree> trees, const Problem& problem, const RowsByLabel& rows,
                            const LinearOptions& options, const FitRequest& request) {
  const RunContext& context = problem.context;
  std::vector<ChildrenJob> jobs = plan_jobs(trees, rows);
  std::vector<double> cost_before = {0};
  for (const ChildrenJob& job : jobs) cost_before.push_back(cost_before.back() + job.cost);
  std::vector<std::vector<uint32_t>> scratch(context.pool.size());
  context.pool.parallel_for(jobs.size(), [&](size_t number, int worker) {
    ChildrenJob& job = jobs[number];
    ChildModels& models = job.models;
    FitRequest own = request;
    own.stage = request.stage / fmt::format("tree {} node {} child {}", job.tree, job.node, job.children.first);
    Stage stage(own.stage, [&](Snapshot& state) {
      state(models, job.certificate.objective, job.certificate.gap, job.certificate.epochs);
      state.require([&] { return models.count() == job.children.count && models.is_sound(problem.matrix.columns); });
    });
    if (stage.was_restored()) return;
    // Each job has one thread, so that their number does not change the model.
    NodeMonitor monitor(worker == 0 ? context.monitor : Monitor::silent(), cost_before[number] / cost_before.back());
    const RunContext serial{monitor, ThreadPool(1), context.collective, context.memory, context.stop};
    scratch[worker].resize(problem.matrix.columns);
    const NodeRows node_rows(trees[job.tree], job.node, problem, rows, scratch[worker], serial);
    models = fit_children(trees[job.tree], job, node_rows, problem, options, own, serial);
    stage.keep(static_cast<int>(number + 1));
  });
  Certificate total;
  for (ChildrenJob& job : jobs) {
    ChildModels& of_node = trees[job.tree].nodes[job.node].models;
    of_node = joined_models(of_node, std::exchange(job.models, {}));
    total.objective += job.certificate.objective;
    total.gap += job.certificate.gap;
    total.epochs = std::max(total.epochs, job.certificate.epochs);
  }
  return total;
}

}  // namespace sparseflow::linear
