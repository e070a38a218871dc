// sparseflow-mpi: the command line, with MPI as its collective.

#include <mpi.h>

#include <climits>
#include <numeric>

#include "base/core/fail.h"
#include "base/execution/collective.h"
#include "base/execution/common_simd.h"
#include "front/cli/program.h"

namespace sparseflow {
namespace {

// MPI counts in int.
int mpi_count(size_t count) {
  if (count > INT_MAX) {
    fail(Code::ResourceExhausted, "the processes would exchange {} values at once, and MPI takes {}", count, INT_MAX);
  }
  return static_cast<int>(count);
}

template <class T>
void sum_in_place(MPI_Datatype type, std::span<T> values) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), mpi_count(values.size()), type, MPI_SUM, MPI_COMM_WORLD);
}

// Integers are added as unsigned, which gives the same bits and may wrap.
class MpiTransport final : public Transport {
 public:
  MpiTransport(size_t process, size_t processes) : process_(process), processes_(processes) {}

  void sum(std::span<float> values) override { sum_in_place(MPI_FLOAT, values); }
  void sum(std::span<double> values) override { sum_in_place(MPI_DOUBLE, values); }
  void sum(std::span<int64_t> values) override { sum_in_place(MPI_UINT64_T, values); }

  void reduce_scatter(std::span<int64_t> values, std::span<const size_t> cuts) override {
    // Exchanging in pairs takes a step for each other process, so it pays only for few.
    constexpr size_t kMaxProcessesForPairs = 3;
    std::vector<int> counts;
    for (size_t process = 0; process < processes_; ++process) {
      counts.push_back(mpi_count(cuts[process + 1] - cuts[process]));
    }
    if (processes_ <= kMaxProcessesForPairs) {
      reduce_scatter_in_pairs(values, cuts, std::ranges::max(counts));
      return;
    }
    MPI_Reduce_scatter(MPI_IN_PLACE, values.data(), counts.data(), MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    // MPI leaves this process's sums at the front.
    std::memmove(values.data() + cuts[process_], values.data(), counts[process_] * sizeof(int64_t));
  }

  std::vector<std::string> gather(std::string_view own) override {
    const int own_size = mpi_count(own.size());
    std::vector<int> sizes(processes_);
    MPI_Allgather(&own_size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
    const int total_size = mpi_count(std::accumulate(sizes.begin(), sizes.end(), size_t{0}));
    std::vector<int> starts(processes_);
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    std::string all(total_size, '\0');
    MPI_Allgatherv(own.data(), own_size, MPI_BYTE, all.data(), sizes.data(), starts.data(), MPI_BYTE, MPI_COMM_WORLD);
    std::vector<std::string> parts;
    for (size_t process = 0; process < processes_; ++process) {
      parts.push_back(all.substr(starts[process], sizes[process]));
    }
    return parts;
  }

 private:
  // Open MPI's own reduce-scatter allocates and copies the whole list each time. Here it goes in pieces, which are
  // added while they are in the cache.
  void reduce_scatter_in_pairs(std::span<int64_t> values, std::span<const size_t> cuts, size_t max_share) {
    constexpr size_t kValuesPerPiece = 32'768;
    constexpr int kTag = 0;
    // Empty once that process's share has run out.
    const auto piece_of = [&](size_t process, size_t offset) {
      const size_t begin = std::min(cuts[process] + offset, cuts[process + 1]);
      return values.subspan(begin, std::min(kValuesPerPiece, cuts[process + 1] - begin));
    };
    received_.resize(kValuesPerPiece);
    for (size_t distance = 1; distance < processes_; ++distance) {
      const auto to = static_cast<int>((process_ + distance) % processes_);
      const auto from = static_cast<int>((process_ + processes_ - distance) % processes_);
      for (size_t offset = 0; offset < max_share; offset += kValuesPerPiece) {
        const std::span<int64_t> sent = piece_of(to, offset);
        const std::span<int64_t> sums = piece_of(process_, offset);
        MPI_Sendrecv(sent.data(), mpi_count(sent.size()), MPI_UINT64_T, to, kTag, received_.data(),
                     mpi_count(sums.size()), MPI_UINT64_T, from, kTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        std::transform(sums.begin(), sums.end(), received_.begin(), sums.begin(), std::plus<uint64_t>());
      }
    }
  }

  const size_t process_;
  const size_t processes_;
  std::vector<uint64_t> received_;
};

}  // namespace
}  // namespace sparseflow

int main(int count, char** words) {
  using namespace sparseflow;
  // Only this thread calls MPI.
  int thread_support = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &thread_support);
  int process = 0;
  int processes = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  MPI_Comm_size(MPI_COMM_WORLD, &processes);

  MpiTransport transport(process, processes);
  const Collective collective(transport, process, processes);
  agree_on_simd(collective);
  const int status = cli::run_program(count, words, collective);
  // The other processes may be waiting for this one.
  if (status != 0) MPI_Abort(MPI_COMM_WORLD, status);
  return MPI_Finalize();
}
