#pragma once

#include <memory>
#include <string>

#include "rpc/methods.hpp"
#include "runtime/event_loop.hpp"

namespace trainctl::rpc {

/// The Unix socket, for its owner alone. Each connection is served one request at a time, so a client that floods or
/// never reads holds up only itself. Where idle connections would use up the descriptors, the longest idle is closed.
class Server {
 public:
  /// The caller must hold the daemon's lock: a socket file that is already there is replaced. If that lock's
  /// file goes, as when the state folder is deleted, the loop is stopped.
  Server(runtime::EventLoop& loop, Methods& methods, std::string path);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Until this is called, clients can connect but wait for their answers.
  void start();
  /// Listens anew if the socket file has been deleted.
  void restore();

 private:
  class Listener;
  class Claim;

  runtime::EventLoop* loop_;
  Methods* methods_;
  std::string path_;
  std::shared_ptr<Claim> claim_;
  std::shared_ptr<Listener> listener_;
  bool started_ = false;
};

}  // namespace trainctl::rpc
