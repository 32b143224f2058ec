#pragma once

#include <list>
#include <memory>
#include <string>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include "os/paths.hpp"
#include "os/removal_watch.hpp"
#include "rpc/methods.hpp"
#include "runtime/event_loop.hpp"

namespace trainctl::rpc {

class Session;
/// The sessions that wait for their client to send or to read, the longest waiting first.
using IdleSessions = std::list<Session*>;

/// The Unix socket, for its owner alone. Each connection is served one request at a time, so a client that floods or
/// never reads holds up only itself. Where idle connections would use up the descriptors, the longest idle is closed.
/// The loop must not run again once the server is destroyed.
class Server {
 public:
  /// The caller must hold the daemon's lock: a socket file that is already there is replaced. If the lock's file goes,
  /// the process exits, since it would store jobs where no later daemon finds them and start jobs beside its successor.
  Server(runtime::EventLoop& loop, Methods& methods, const os::Paths& paths);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Until this is called, clients can connect but wait for their answers.
  void start();
  /// Listens anew if the socket file has been deleted.
  void restore();

 private:
  void accept_next();
  void watch_lock();
  void exit_without_lock() const;

  runtime::EventLoop* loop_;
  Methods* methods_;
  std::string path_;
  std::string socket_identity_;
  std::string lock_path_;
  std::string lock_identity_;
  os::RemovalWatch removals_;
  boost::asio::posix::stream_descriptor removal_events_;  ///< Borrows the descriptor of `removals_`.
  boost::asio::local::stream_protocol::acceptor acceptor_;
  std::shared_ptr<IdleSessions> idle_ = std::make_shared<IdleSessions>();  ///< Sessions may outlive the server.
  std::size_t most_idle_;
  bool started_ = false;
};

}  // namespace trainctl::rpc
