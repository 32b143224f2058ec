#include "protocol/messages.hpp"

#include "base/text.hpp"

namespace trainctl::protocol {
namespace {

constexpr std::size_t max_values = 200'000;

std::string line_of(Json message) {
  message["jsonrpc"] = "2.0";
  return encode(std::move(message)) + '\n';
}

std::string answer_line(Json answer) {
  const bool has_spec = answer.contains("result") && answer["result"].contains("spec");
  answer["protocol"] = has_spec ? version_of_job_keys : version;
  return line_of(std::move(answer));
}

std::string advice_to_restart(std::string_view daemon) {
  return strf(
      "the running daemon{} is older than this client; run `trainctl daemon stop`, which leaves jobs running, and try "
      "again",
      daemon);
}

/// The key that a daemon has refused. The client's own parser wrote the job, so the key is one that it knows.
std::optional<std::string> refused_key(const std::string& message) {
  if (!contains(message, "unknown key `") && !contains(message, "` is not supported by this version")) return {};
  return split(message, '`').at(1);
}

/// Limits a request's memory. A value of two bytes takes some 100 once parsed, as does a tab in the parser's errors.
void check_values(std::string_view line) {
  if (line.size() <= max_values) return;
  std::size_t values = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"') quoted = !quoted;
    if (quoted && c == '\\') ++at;
    if (!quoted && (c == ',' || c == '[' || c == '{' || c == '\t' || c == '\r') && ++values > max_values)
      throw BadRequest(Code::parse_error, "the request is over the limit of 200,000 values");
  }
}

}  // namespace

void read_request(std::string_view line, Request& request) {
  check_values(line);
  Json message;
  try {
    message = decode(line);
  } catch (const Error& error) {
    throw BadRequest(Code::parse_error, strf("{}; send JSON-RPC 2.0, one request a line", error.what()));
  }
  if (!message.is_object()) throw BadRequest(Code::invalid_request, "a request must be a JSON object");
  if (message.contains("id") && message["id"].is_primitive()) request.id = std::move(message["id"]);
  if (!message["method"].is_string()) throw BadRequest(Code::invalid_request, "a request needs a `method`");
  if (!message.contains("id")) request.id.reset();
  request.method = std::move(message["method"].get_ref<std::string&>());

  if (auto& params = message["params"]; params.is_object()) {
    request.params = std::move(params);
  } else if (!params.is_null() && params != Json::array()) {
    throw BadRequest(Code::invalid_params, "`params` must be an object");
  }
  if (const auto& needed = message["protocol"]; needed.is_number() && needed > version) {
    throw BadRequest(Code::invalid_request, advice_to_restart(strf(" ({})", product_version())));
  }
}

std::string request_line(std::int64_t id, const std::string& method, Json params) {
  return line_of(
      {{"id", id}, {"method", method}, {"params", std::move(params)}, {"protocol", version_needed_by(method)}});
}

std::string result_line(const Json& id, Json result) {
  return answer_line({{"id", id}, {"result", std::move(result)}});
}

std::string error_line(const Json& id, const std::exception& error) {
  auto code = Code::refused;
  auto fault = Fault::internal;
  if (const auto* known = dynamic_cast<const Error*>(&error)) fault = known->fault();
  if (dynamic_cast<const Json::exception*>(&error) != nullptr) fault = Fault::bad_request;
  if (fault == Fault::bad_request) code = Code::invalid_params;
  if (const auto* bad = dynamic_cast<const BadRequest*>(&error)) code = bad->code();
  return answer_line(
      {{"id", id},
       {"error", {{"code", static_cast<int>(code)}, {"message", error.what()}, {"data", {{"code", name_of(fault)}}}}}});
}

Json read_result(std::string_view line) {
  Json message = decode(line);
  if (!message.contains("error")) {
    // A `spec` is there to be changed and sent back, which takes a client that knows all its keys.
    if (message.value("protocol", 1) > version && message.at("result").contains("spec")) {
      throw Error(Fault::bad_request, strf("the running daemon is newer than this client ({}); use the trainctl that "
                                           "was installed with it, or upgrade this one",
                                           product_version()));
    }
    return std::move(message.at("result"));
  }
  const Json& error = message["error"];
  const auto fault = named<Fault>(error.at("data").at("code").get<std::string>());
  const auto text = error.at("message").get<std::string>();
  if (const auto key = fault == Fault::bad_file ? refused_key(text) : std::nullopt)
    throw Error(Fault::bad_request, strf("`{}` needs a newer daemon: {}", *key, advice_to_restart("")));
  if (error.value("code", 0) == static_cast<int>(Code::unknown_method))
    throw Error(Fault::bad_request, advice_to_restart(""));
  throw Error(fault.value_or(Fault::internal), text);
}

}  // namespace trainctl::protocol
