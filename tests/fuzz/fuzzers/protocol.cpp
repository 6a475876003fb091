// Streams of frames, as each of the four readers decodes them. Nothing that they ask for is done.
#include <fcntl.h>

#include "fuzz/fuzz.h"
#include "nndyno/protocol/agent.h"
#include "nndyno/protocol/wire.h"

namespace nndyno::fuzz {
namespace {

using namespace protocol;

template <class... Request>
auto replies_to(const std::tuple<Request...>&) -> std::tuple<typename Request::Reply...>;

using Replies = decltype(std::tuple_cat(replies_to(Requests()), std::tuple<Failure, CrashReport>()));
using AgentNews = std::tuple<agent::Output, agent::Holdings, Failure, bool, std::uint64_t>;

// A frame's type is its message's place in the list.
template <class List>
void read_frames(const std::string& input) {
  const Descriptor stream(::open(saved("stream", input).c_str(), O_RDONLY | O_CLOEXEC));
  Wire wire(stream.get(), -1);
  while (const auto next = wire.receive()) {
    if (!next->header().valid()) throw malformed();
    must(next->payload().size() == next->header().size, "a frame is not of its stated size");
    visit_request<List>(next->header().type, next->payload(), []<class Message>(const Message& message) {
      const Bytes once = frame(0, message);
      must(frame(0, decode_whole<Message>(Frame{once}.payload())) == once, "a message changes on its way");
    });
  }
}

// Gives each list an item, so that a seed holds every part of its message.
template <class T>
void populate(T& value) {
  if constexpr (HasFields<T>) {
    std::apply([](auto&... member) { (populate(member), ...); }, value.fields());
  } else if constexpr (kIs<T, std::optional>) {
    populate(value.emplace());
  } else if constexpr (kIs<T, std::map>) {
    populate(value[{}]);
  } else if constexpr (kIs<T, std::vector>) {
    value.resize(1);
    if constexpr (!std::is_same_v<T, std::vector<bool>>) populate(value.front());
  }
}

template <class List>
Seeds frame_seeds() {
  Seeds seeds;
  List messages;
  std::apply(
      [&](auto&... message) { ((populate(message), seeds.push_back(string_of(frame(seeds.size(), message)))), ...); },
      messages);
  return seeds;
}

const Register kRequests("requests", {read_frames<Requests>, frame_seeds<Requests>});
const Register kReplies("replies", {read_frames<Replies>, frame_seeds<Replies>});
const Register kOrders("agent-orders", {read_frames<agent::Orders>, frame_seeds<agent::Orders>});
const Register kNews("agent-news", {read_frames<AgentNews>, frame_seeds<AgentNews>});

}  // namespace
}  // namespace nndyno::fuzz
