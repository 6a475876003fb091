// A model on a target, which answers samples.
#pragma once

#include "nndyno/engine/guard.h"
#include "nndyno/engine/session.h"
#include "nndyno/engine/timing/busy.h"
#include "nndyno/samples/clip.h"

namespace nndyno {

class Subject {
 public:
  explicit Subject(Job& job) : job_(&job) {}
  // In a session that another owns, to whom its errors then go.
  Subject(Job& job, Session& session) : job_(&job), session_(&session) {}
  virtual ~Subject() = default;

  Job& job() const { return *job_; }
  Result& result() const { return job_->result; }
  Session& session() const { return *session_; }
  bool running() const { return session_ != nullptr && job_->runnable() && !resting; }

  // Does nothing for a job that has failed. An error ends the subject, and goes into the job's result.
  void attempt(const std::function<void()>& action);
  void open(std::shared_ptr<Session> session);

  // Runs each step. Throws.
  std::vector<protocol::Inference> answer(protocol::Infer& request);

  // Runs a clip's pieces, a few at a time, and adds the time of each to `runs`. Throws.
  std::vector<Tensor> answer(const Clip& clip, bool meter_load, std::vector<Duration>& runs);

  Duration last_run() const { return last_run_; }
  std::size_t output_bytes() const { return output_bytes_; }  // the most for one of its last samples
  const ForeignLoad& load() const { return load_; }

  bool resting = false;             // it is to get no more samples
  bool last_chunk_answers = false;  // and not all of a stream's

 protected:
  virtual std::vector<protocol::Inference> run(protocol::Infer& request);

 private:
  Job* job_;
  std::shared_ptr<Session> own_session_;
  Session* session_ = nullptr;
  Duration last_run_{};
  std::size_t output_bytes_ = 0;
  ForeignLoad load_;
};

}  // namespace nndyno
