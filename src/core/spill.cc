#include "core/spill.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <set>
#include <thread>

#include "core/fail.h"
#include "core/file.h"
#include "core/random.h"
#include "core/text.h"

namespace sparseflow {

class ScratchSpace {
 public:
  explicit ScratchSpace(const std::string& folder) : file(File::scratch(folder)) {}

  // The disk is claimed now: later, a full one could only be a crash.
  size_t claim(size_t bytes) {
    const size_t offset = end_.fetch_add(bytes);
    if ((errno = posix_fallocate(file.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(bytes))) != 0)
      fail_with_errno("write", file.name());
    return offset;
  }

  const File file;

 private:
  std::atomic<size_t> end_ = 0;
};

namespace {

struct Spills {
  std::mutex mutex;
  std::set<const SpilledBlock*> blocks;
  std::shared_ptr<ScratchSpace> space;
  int limits = 0;
};

Spills& spills() {
  static auto* const instance = new Spills;  // blocks may outlive static objects
  return *instance;
}

std::atomic<size_t> limit_bytes = 0;

size_t page_bytes() { return static_cast<size_t>(getpagesize()); }

}  // namespace

class MemoryLimit::Governor {
 public:
  explicit Governor(size_t limit) : limit_(limit), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

 private:
  size_t resident_bytes() const {
    char text[128];
    const std::string_view figures(text, figures_.read_at(0, text));
    return parse_integer(split(figures, ' ').at(1)).value_or(0) * page_bytes();
  }

  // Passes over the rows are cycles, for which dropping the oldest pages would be the worst choice, so these are
  // random.
  void drop_some() {
    constexpr size_t kPiece = 1 << 20;
    const std::lock_guard lock(spills().mutex);
    for (const SpilledBlock* block : spills().blocks) {
      const size_t piece = std::max(kPiece, block->bytes() / 64 / kPiece * kPiece);
      for (size_t at = 0; at < block->bytes(); at += piece) {
        if (random_.unit() < share_) madvise(block->data() + at, std::min(piece, block->bytes() - at), MADV_DONTNEED);
      }
    }
  }

  void watch(const std::stop_token& stop) {
    // The trainers go on while this thread wakes, so it starts well below the limit.
    const size_t high = limit_ - std::max(limit_ / 4, std::min<size_t>(limit_ / 2, 24 << 20));
    while (!stop.stop_requested()) {
      if (const size_t resident = resident_bytes(); resident > high) {
        share_ = 0.2 + 3 * static_cast<double>(resident - high) / static_cast<double>(limit_ - high);
        drop_some();
      }
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  const size_t limit_;
  const File figures_ = File::open("/proc/self/statm");
  Random random_{0};
  double share_ = 0;
  std::jthread thread_;
};

size_t MemoryLimit::parse(const std::string& size) {
  constexpr double kLeast = 32e6;
  const std::string text = ascii_lower(size);
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string_view unit = trimmed(std::string_view(text).substr(digits));
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::optional<double> number = parse_double(text.substr(0, digits));
  if (!number || power > 4 || (unit.size() > 1 && unit.substr(1) != "b" && unit.substr(1) != "ib"))
    refuse_usage("--memory-limit is {}, but must be a size such as 500M or 4G", quote(size));
  const double bytes = *number * std::pow(unit.size() == 2 ? 1000 : 1024, power);
  if (bytes < kLeast) refuse_usage("--memory-limit is {}, but must be at least 32M", size);
  return static_cast<size_t>(std::min(bytes, 1e18));
}

MemoryLimit::MemoryLimit(const std::string& size, const std::string& cache_folder) {
  if (size.empty()) return;
  const size_t limit = parse(size);
  auto space = std::make_shared<ScratchSpace>(cache_folder);
  governor_ = std::make_unique<Governor>(limit);
  const std::lock_guard lock(spills().mutex);
  ++spills().limits;
  spills().space = std::move(space);
  limit_bytes = limit;
}

MemoryLimit::~MemoryLimit() {
  if (!governor_) return;
  governor_.reset();
  const std::lock_guard lock(spills().mutex);
  if (--spills().limits > 0) return;
  limit_bytes = 0;
  spills().space.reset();
}

size_t MemoryLimit::bytes() { return limit_bytes; }

SpilledBlock::SpilledBlock() {
  const std::lock_guard lock(spills().mutex);
  space_ = spills().space ? spills().space : std::make_shared<ScratchSpace>("");
  spills().blocks.insert(this);
}

SpilledBlock::~SpilledBlock() {
  {
    const std::lock_guard lock(spills().mutex);
    spills().blocks.erase(this);
  }
  if (bytes_ > 0) munmap(data_, bytes_);
  for (const auto& [offset, bytes] : extents_)
    fallocate(space_->file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(bytes));
}

void SpilledBlock::grow(size_t bytes) {
  bytes = (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
  extents_.push_back({space_->claim(bytes - bytes_), bytes - bytes_});
  void* const place = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  bool is_mapped = place != MAP_FAILED;
  for (size_t at = 0; const auto& [offset, size] : extents_) {
    is_mapped = is_mapped && mmap(static_cast<char*>(place) + at, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                                  space_->file.descriptor(), static_cast<off_t>(offset)) != MAP_FAILED;
    at += size;
  }
  if (!is_mapped) {
    extents_.pop_back();
    if (place != MAP_FAILED) munmap(place, bytes);
    fail(Code::ResourceExhausted, "cannot map {}: the system allows no more mappings. Raise vm.max_map_count",
         space_->file.name());
  }
  std::unique_lock lock(spills().mutex);
  char* const old = std::exchange(data_, static_cast<char*>(place));
  const size_t old_bytes = std::exchange(bytes_, bytes);
  lock.unlock();
  if (old_bytes > 0) munmap(old, old_bytes);
}

}  // namespace sparseflow
