#include "base/execution/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace sparseflow {
namespace {

thread_local bool is_inside_task = false;

// Waking a sleeping thread takes tens of microseconds, longer than many parallel steps, so a waiter spins first.
template <class Condition>
bool spin_until(Condition holds) {
  constexpr std::chrono::microseconds kMaxSpinTime(300);
  constexpr int kSpinsBetweenYields = 1024;
  const auto start = std::chrono::steady_clock::now();
  do {
    for (int spin = 0; spin < kSpinsBetweenYields; ++spin) {
      if (holds()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    std::this_thread::yield();  // with more threads than cores, the one awaited may need this core
  } while (std::chrono::steady_clock::now() - start < kMaxSpinTime);
  return false;
}

// A place to wait for a condition on atomics.
class Waiters {
 public:
  template <class Condition>
  void wait_until(Condition holds) {
    if (spin_until(holds)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    woken_.wait(lock, holds);
    --sleepers_;
  }

  void wake() {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    woken_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable woken_;
  std::atomic<int> sleepers_ = 0;
};

// One call of parallel_for.
class Job {
 public:
  Job(size_t tasks, int threads, FunctionRef<void(size_t, int)> work) : tasks_(tasks), threads_(threads), work_(work) {}

  // Takes tasks until none is left.
  void run_tasks(int worker) {
    if (worker >= threads_) return;
    is_inside_task = true;
    for (size_t task = next_task_++; task < tasks_; task = next_task_++) {
      try {
        work_(task, worker);
      } catch (...) {
        record_failure(task);
      }
    }
    is_inside_task = false;
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void record_failure(size_t task) {
    next_task_ = tasks_;
    const std::lock_guard lock(failure_mutex_);
    if (task > failed_task_) return;
    failed_task_ = task;
    failure_ = std::current_exception();
  }

  const size_t tasks_;
  const int threads_;
  const FunctionRef<void(size_t, int)> work_;
  std::atomic<size_t> next_task_ = 0;
  std::mutex failure_mutex_;
  size_t failed_task_ = SIZE_MAX;
  std::exception_ptr failure_;
};

// The caller works too, and waits only for helpers that joined in, so a helper that is slow to wake delays nothing.
class HelperThreads {
 public:
  // False if another caller has them.
  bool try_run(Job& job, int threads) {
    const bool was_busy = is_busy_.exchange(true);
    if (was_busy) return false;
    start_helpers(threads - 1);
    job_ = &job;
    ++generation_;
    idle_helpers_.wake();
    job.run_tasks(0);
    job_ = nullptr;
    caller_.wait_until([&] { return active_helpers_ == 0; });
    is_busy_ = false;
    return true;
  }

 private:
  void start_helpers(int wanted) {
    if (helpers_ >= wanted) return;
    // A new thread inherits the signal mask, and signals are for the program's own threads.
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    try {
      for (; helpers_ < wanted; ++helpers_) std::thread(&HelperThreads::serve, this, helpers_ + 1).detach();
    } catch (const std::system_error&) {
      // At the system's limit on threads, those that exist do the work.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  [[noreturn]] void serve(int worker) {
    uint64_t last_generation = 0;
    while (true) {
      idle_helpers_.wait_until([&] { return generation_ != last_generation; });
      last_generation = generation_;
      ++active_helpers_;
      if (Job* job = job_) job->run_tasks(worker);
      const int still_active = --active_helpers_;
      if (still_active == 0) caller_.wake();
    }
  }

  std::atomic<bool> is_busy_ = false;
  int helpers_ = 0;
  alignas(64) std::atomic<uint64_t> generation_ = 0;  // counts the jobs
  std::atomic<Job*> job_ = nullptr;
  std::atomic<int> active_helpers_ = 0;
  Waiters idle_helpers_;
  Waiters caller_;
};

// Never destroyed, since the threads outlive main. A forked child has none of them, and starts new ones in place.
HelperThreads& helper_threads() {
  alignas(HelperThreads) static std::byte storage[sizeof(HelperThreads)];
  static HelperThreads* const instance = [] {
    pthread_atfork(nullptr, nullptr, [] { new (storage) HelperThreads; });
    return new (storage) HelperThreads;
  }();
  return *instance;
}

}  // namespace

int ThreadPool::size() const { return is_inside_task ? 1 : threads_; }

void ThreadPool::parallel_for(size_t tasks, FunctionRef<void(size_t task, int worker)> work) const {
  const auto threads = static_cast<int>(std::min<size_t>(size(), tasks));
  if (threads <= 1) {
    for (size_t task = 0; task < tasks; ++task) work(task, 0);
    return;
  }
  Job job(tasks, threads, work);
  // Without helpers the tasks still count as nested, so that another caller's timing cannot change a result.
  if (!helper_threads().try_run(job, threads)) job.run_tasks(0);
  job.rethrow_failure();
}

}  // namespace sparseflow
