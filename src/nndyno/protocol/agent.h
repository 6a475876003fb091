// Between the host and its agent: the one process on another device that starts the workers there and keeps the files.
// An order with a Reply is answered, with that or with a Failure. The others are not, so they cost no round trip.
#pragma once

#include "nndyno/os/channel.h"
#include "nndyno/protocol/messages.h"

namespace nndyno::protocol::agent {

// All that we put in the device's folder has a name that begins so.
inline constexpr std::string_view kOurPrefix = "nndyno-";
inline constexpr std::string_view kScratch = "nndyno-scratch";  // a folder that lasts as long as the lock

// Each end sends one this often, so that the other can tell silence from a dead link.
struct Beat {
  static constexpr Duration kPeriod = std::chrono::seconds(1);
  NNDYNO_FIELDS()
};

// Replies whether we now have the device to ourselves. The lock ends with the agent.
struct Lock {
  using Reply = bool;
  NNDYNO_FIELDS()
};

struct Start {
  std::int64_t worker = 0;
  Settings environment;
  NNDYNO_FIELDS(worker, environment)
};

// Requests, and the signals that stop and resume, wait until every request before them is answered, whichever worker it
// was for. So the host can send many turns ahead, and they follow each other with no gap.
struct Tell {
  std::int64_t worker = 0;
  Bytes frame;
  bool unfinished = false;  // the next Tell goes on with this frame
  NNDYNO_FIELDS(worker, frame, unfinished)
};

struct SendSignal {
  std::int64_t worker = 0;
  Signal signal = Signal::stop;
  NNDYNO_FIELDS(worker, signal)
};

struct Kill {
  std::int64_t worker = 0;
  Duration grace{};
  NNDYNO_FIELDS(worker, grace)
};

struct Holdings {
  std::map<std::string, std::uint64_t> sizes;  // of each file, by its path from the folder
  std::uint64_t free_bytes = 0;
  NNDYNO_FIELDS(sizes, free_bytes)
};

// Makes the folder if need be.
struct List {
  using Reply = Holdings;
  std::string folder;
  NNDYNO_FIELDS(folder)
};

// A piece of the incoming file.
struct Write {
  std::uint64_t offset = 0;
  Bytes bytes;
  NNDYNO_FIELDS(offset, bytes)
};

// Gives the incoming file its name, or a copy of a file that is there already. Replies false if there was no room.
struct Keep {
  using Reply = bool;
  std::string path;
  std::optional<std::string> copy_of;
  bool durable = true;
  NNDYNO_FIELDS(path, copy_of, durable)
};

struct Remove {
  std::string path;
  NNDYNO_FIELDS(path)
};

// Removes all that we put there, the agent's own file included. Replies with its size.
struct Clean {
  using Reply = std::uint64_t;
  NNDYNO_FIELDS()
};

using Orders = std::tuple<Beat, Lock, Start, Tell, SendSignal, Kill, List, Write, Keep, Remove, Clean>;

// What an agent's frame holds.
enum class News : std::uint32_t { beat, reply, failure, output };

// A frame of a worker's, or its end.
struct Output {
  std::int64_t worker = 0;
  Bytes frame;
  std::optional<Ending> ending;
  std::uint64_t stderr_bytes = 0;
  std::optional<std::string> stderr_tail;  // if it has changed
  Duration busy{};                         // how long all workers have had requests in hand
  NNDYNO_FIELDS(worker, frame, ending, stderr_bytes, stderr_tail, busy)
};

}  // namespace nndyno::protocol::agent
