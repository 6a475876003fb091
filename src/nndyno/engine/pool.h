#pragma once

#include "nndyno/engine/session.h"

namespace nndyno {

// Keeps a worker for each runtime from one model to the next, for work that is not timed. Starting one takes longer
// than most small models do.
class WorkerPool {
 public:
  explicit WorkerPool(Device& device) : device_(device) {}

  // Compiles the job's model and does `work` on it. A crash in a worker that had other models may be their doing, so
  // `work` is then done again in a fresh one.
  void use(Job& job, SessionOptions options, const std::function<void(Session&)>& work);

  // Before anything is timed, since a runtime's threads may spin for a while after its model is gone.
  void suspend();

 private:
  Device& device_;
  std::map<std::string, RuntimeWorker> idle_;
};

}  // namespace nndyno
