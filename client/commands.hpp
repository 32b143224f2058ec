// The commands. Each returns its exit status, or throws Error.
#pragma once

#include "client/options.hpp"

namespace trainctl::client {

namespace exit_status {
inline constexpr int done = 0;
inline constexpr int job_failed = 1;
inline constexpr int bad_usage = 2;
inline constexpr int no_daemon = 3;
inline constexpr int timed_out = 124;
inline constexpr int run_error = 125;
}  // namespace exit_status

using Action = int (*)(const Options&);

int submit(const Options& options);
int run(const Options& options);
int retry(const Options& options);
int check(const Options& options);
int status(const Options& options);
int explain(const Options& options);
int logs(const Options& options);
int wait_for_jobs(const Options& options);
int cancel(const Options& options);
int hold(const Options& options);
int release(const Options& options);
int forget(const Options& options);
int gpus(const Options& options);
int clean(const Options& options);
int diagnose(const Options& options);
int daemon_start(const Options& options);
int daemon_stop(const Options& options);
int daemon_status(const Options& options);
int top(const Options& options);
int report(const Options& options);
int doctor(const Options& options);
int service_install(const Options& options);
int service_uninstall(const Options& options);
int service_status(const Options& options);
int completions(const Options& options);

}  // namespace trainctl::client
