#pragma once

#include "nndyno/protocol/agent.h"

namespace nndyno::worker {

// The agent's folder: the files that hosts have sent, and the lock. A file has its name only once it is whole.
class FileStore {
 public:
  // `program` is the agent's own file, which lies in that folder.
  explicit FileStore(const Path& program);
  FileStore(const FileStore&) = delete;
  ~FileStore();

  bool handle(const protocol::agent::Lock& lock);
  static protocol::agent::Holdings handle(const protocol::agent::List& list);
  void handle(const protocol::agent::Write& write);
  bool handle(const protocol::agent::Keep& keep);
  static void handle(const protocol::agent::Remove& remove);
  std::uint64_t handle(const protocol::agent::Clean& clean);

 private:
  Path program_;
  Path folder_;
  Path scratch_;
  Path incoming_path_;
  Descriptor lock_;
  Descriptor incoming_;
  std::error_code write_error_;
};

}  // namespace nndyno::worker
