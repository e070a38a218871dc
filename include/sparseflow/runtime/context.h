#pragma once

#include <memory>

namespace sparseflow {
class Registry;
}

namespace sparseflow::eager {

class ContextState;

// Owns the resources and random streams of ops that run at once. Copies share them, and so may threads.
class Context {
 public:
  // A new context, in which every op of sparseflow is known.
  Context();
  explicit Context(const Registry& registry);

  ContextState& state() const { return *state_; }

 private:
  std::shared_ptr<ContextState> state_;
};

}  // namespace sparseflow::eager
