// JSON-RPC 2.0, one message a line. docs/protocol.md lists the methods.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json.hpp"
#include "protocol/version.hpp"

namespace trainctl::protocol {

inline constexpr std::size_t max_request = std::size_t{8} * 1024 * 1024;

enum class Code : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_params = -32602,
  refused = -32000,  ///< The request was understood; `data.code` says why it failed.
};

/// A line that cannot be served. The connection stays usable.
class BadRequest : public Error {
 public:
  BadRequest(Code code, const std::string& message) : Error(Fault::bad_request, message), code_(code) {}
  [[nodiscard]] Code code() const { return code_; }

 private:
  Code code_;
};

struct Request {
  std::optional<Json> id = Json();  ///< Empty for a notification, which gets no answer.
  std::string method;
  Json params = Json::object();
};

/// Fills in `request` as far as the line allows, so that its id is known even if this throws BadRequest.
void read_request(std::string_view line, Request& request);

// Each of these ends in a newline.
std::string request_line(std::int64_t id, const std::string& method, Json params);
std::string result_line(const Json& id, Json result);
std::string error_line(const Json& id, const std::exception& error);

/// The result in an answer. Throws the Error that it reports.
Json read_result(std::string_view line);

}  // namespace trainctl::protocol
