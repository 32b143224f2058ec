// What `top` shows and what its keys do. A View touches no terminal, daemon or clock.
#pragma once

#include <optional>

#include "client/top/screen.hpp"
#include "client/top/snapshot.hpp"

namespace trainctl::client {

class View {
 public:
  /// The cursor is on the first row until a key is pressed. From then on the cursor follows its job.
  void update(Snapshot snapshot, Time now);
  /// Returns what the key asks of the daemon.
  std::optional<Order> press(int code);
  Frame render(Size size);

  [[nodiscard]] const Focus& focus() const { return focus_; }
  [[nodiscard]] bool has_quit() const { return has_quit_; }

 private:
  enum class Page : std::uint8_t { queue, explanation, log, help };

  [[nodiscard]] const std::vector<JobRow>& job_rows() const;
  /// Null until the feed has caught up with the cursor.
  [[nodiscard]] const Chosen* chosen() const;
  void choose(std::size_t row);
  void move(std::int64_t rows);
  void turn_to(Page page);
  std::optional<Order> order(Verb verb);

  void add_queue_page(Frame& frame, Size size);
  void add_table(Frame& frame, Size size);
  void add_text_page(Frame& frame, Size size);
  [[nodiscard]] Line footer(std::size_t width) const;

  Snapshot snapshot_;
  Time now_;
  Focus focus_;
  std::size_t row_ = 0;
  std::size_t first_row_ = 0;
  std::size_t page_rows_ = 1;
  Page page_ = Page::queue;
  std::size_t scroll_ = 0;  ///< Lines from a page's start, or from the log's end.
  std::optional<Order> question_;
  Notice notice_;
  Time last_answer_;  ///< The time of the last notice taken from the feed.
  bool has_had_key_ = false;
  bool has_quit_ = false;
};

}  // namespace trainctl::client
