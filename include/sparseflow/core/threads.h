#pragma once

namespace sparseflow {

// How many threads work started from this thread may use. By default that is the least of the CPU affinity,
// the cgroup's quota and OMP_NUM_THREADS.
int thread_count();

// Sets thread_count() for the calling thread while it lives. A count of 0 changes nothing.
class ThreadCount {
 public:
  static constexpr int kMost = 1024;

  explicit ThreadCount(int count);
  ~ThreadCount();
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;

 private:
  int previous_;
};

}  // namespace sparseflow
