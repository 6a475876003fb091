// The one guard round the work for a job.
#pragma once

#include "nndyno/core/wording.h"
#include "nndyno/engine/plan.h"

namespace nndyno {

// A crash, a hang, bad input or a lack of memory becomes the job's result. Returns whether there was none.
template <class Action>
bool guarded(Job& job, const Action& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    job.result.fail(error);
  } catch (const std::bad_alloc&) {
    job.result.fail(out_of_memory("the tensors of " + job.model->record.source));
  }
  return false;
}

}  // namespace nndyno
