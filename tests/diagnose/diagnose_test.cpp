#include "diagnose/diagnose.hpp"

#include <csignal>

#include "support/test.hpp"

using namespace trainctl;

namespace {

constexpr const char* oom =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 8.00 GiB of "
    "which 512.00 MiB is free. Of the allocated memory 7.00 GiB is allocated by PyTorch\n";
constexpr const char* refused =
    "E cuda_driver.cc:936] failed to allocate 7.41G (7960118784 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY\n";

std::string cause_of(const std::string& log, const Exit& exit = {.code = 1}) {
  return std::string(name_of(diagnose::diagnose(log, exit).cause));
}

}  // namespace

TEST_CASE("exit 0 is success, whatever was printed") {
  CHECK(cause_of(oom, {.code = 0}) == "none");
  CHECK(diagnose::find_fatal_line(oom));
  CHECK_FALSE(diagnose::find_fatal_line(refused));
  CHECK_FALSE(diagnose::find_fatal_line(strf("{}epoch 1\nepoch 2\n", oom)));
}

TEST_CASE("an attempt that trainctl ended is never a success") {
  CHECK(cause_of("", {.code = 0, .by = EndedBy::timeout}) == "timeout");
  CHECK(cause_of("", {.code = 0, .by = EndedBy::cancel}) == "cancelled");
  CHECK(cause_of("", {.code = 0, .by = EndedBy::memory}) == "host_oom");
  CHECK(cause_of(oom, {.by = EndedBy::lost}) == "lost");
}

TEST_CASE("the kernel's counter tells what a SIGKILL was") {
  for (Exit exit : {Exit{.signal = SIGKILL}, Exit{.code = 137}}) {
    CHECK(cause_of("", exit) == "host_oom");
    CHECK_CONTAINS(diagnose::diagnose("", exit).summary, "probably");
    exit.oom_kills = 1;
    CHECK(cause_of("", exit) == "host_oom");
    exit.oom_kills = 0;
    CHECK(cause_of("", exit) == "killed");
  }
  CHECK(cause_of("  exitcode  : -9 (pid: 5)", {.code = 1, .oom_kills = 1}) == "host_oom");
  CHECK(cause_of("  exitcode  : -9 (pid: 5)", {.code = 1, .oom_kills = 0}) == "killed");
  CHECK(cause_of("NameError: x", {.code = 1, .oom_kills = 1}) == "user_error");
  CHECK(cause_of(refused, {.signal = SIGKILL, .oom_kills = 0}) == "killed");
}

TEST_CASE("a kill outweighs an error that the job printed and survived, but not one that it died of") {
  CHECK(cause_of("Temporary failure in name resolution; using the cache", {.code = 137, .oom_kills = 1}) == "host_oom");
  CHECK(cause_of("Temporary failure in name resolution; using the cache", {.code = 137}) == "host_oom");
  CHECK(cause_of(strf("0: {}srun: error: node1: task 1: Killed", oom), {.code = 137, .oom_kills = 0}) == "gpu_oom");
  CHECK(cause_of("RuntimeError: no gradient", {.code = 1, .oom_kills = 1}) == "user_error");
}

TEST_CASE("a SIGKILL at the edge of memory is memory, though the kernel did not count it") {
  const auto cause_at = [](Bytes peak) {
    return diagnose::diagnose("", {.signal = SIGKILL, .oom_kills = 0, .peak_memory = peak}, {.memory = 10 * gib}).cause;
  };
  CHECK(cause_at(10 * gib) == Cause::host_oom);
  CHECK(cause_at(5 * gib) == Cause::killed);
}

TEST_CASE("launchers do not hide how their child ended") {
  CHECK(cause_of("ChildFailedError:\nRoot Cause (first observed failure):\n  exitcode  : -11 (pid: 5)") == "crash");
  CHECK(cause_of("CalledProcessError: Command '['python']' died with <Signals.SIGKILL: 9>.") == "host_oom");
  CHECK(cause_of("[ERROR] [launch.py:324:sigkill_handler] ['python'] exits with return code = -9", {.code = 247}) ==
        "host_oom");
  CHECK(cause_of("mpirun noticed that process rank 1 exited on signal 9 (Killed).", {.code = 137}) == "host_oom");
  CHECK(cause_of("srun: error: node1: task 0: Segmentation fault", {.code = 139}) == "crash");
  CHECK(cause_of("nbclient.exceptions.DeadKernelError: Kernel died", {.code = 138}) == "crash");
  CHECK(cause_of("what():  std::bad_alloc\nnbclient.exceptions.DeadKernelError: Kernel died", {.code = 138}) ==
        "host_oom");
}

TEST_CASE("tracebacks are followed through their chains") {
  const std::string bug = "Traceback (most recent call last):\n  File \"t.py\", line 9, in f\n    g()\nKeyError: 'x'\n";
  CHECK(cause_of(strf("{}\nDuring handling of the above exception, another exception occurred:\n\n{}", oom, bug)) ==
        "gpu_oom");
  CHECK(cause_of(strf("{}trying a smaller batch\n{}", oom, bug)) == "user_error");
  CHECK(cause_of(strf("[rank1]: {}[rank0]: KeyError: 'x'\n", oom)) == "gpu_oom");
  CHECK(cause_of(strf("{}Exception ignored in: <function Loader.__del__>\n{}", oom, bug)) == "gpu_oom");
  CHECK(cause_of(strf("{}errors_impl.FailedPreconditionError: uninitialized value\n", refused)) == "user_error");
}

TEST_CASE("what libraries print as they start does not outweigh how the job ended") {
  for (const std::string noise :
       {"/usr/bin/ld: cannot find -laio: No such file or directory\n",
        "libbitsandbytes_cpu.so: undefined symbol: cadam32bit_grad_fp32\n",
        "Failed to load library with error: libcublasLt.so.11: cannot open shared object file\n",
        "CUDA is not available.  Training on CPU ...\n", "No GPU found, training on CPU\n",
        "Max retries exceeded with url: /config.json; using the cache\n",
        "Processed 4000 rows; quota used 3%; failed: 0\n"}) {
    INFO(noise);
    CHECK(cause_of(noise + oom) == "gpu_oom");
    CHECK(cause_of(noise + "KeyError: 'x'\n") == "user_error");
    CHECK(cause_of(noise + "run.sh: line 2:  77 Killed  python train.py\n") == "host_oom");
    CHECK_FALSE(diagnose::find_fatal_line(noise));
  }
  CHECK(cause_of(
            "ModuleNotFoundError: No module named 'triton'\nRuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED") ==
        "gpu_oom");
  CHECK(cause_of("Max retries exceeded with url\n[0]\ttrain-rmse:0.5\n[1]\ttrain-rmse:0.4\n", {.signal = SIGSEGV}) ==
        "crash");
  CHECK(cause_of("ops.cu(3): error: no such type\nImportError: ops.so: cannot open shared object file") == "build");
}

TEST_CASE("a wrapped message is read whole") {
  CHECK(cause_of("RuntimeError: CUDA error: no kernel image is\navailable for execution on the device") ==
        "gpu_unsupported");
  CHECK(cause_of("RuntimeError: Found no NVIDIA dri\nver on your system.") == "gpu_unavailable");
  CHECK(diagnose::diagnose("RuntimeError: CUDA out of memory. Tried to allocate 20.00\nMiB (GPU 0;", {.code = 1})
            .number("requested") == 20 * mib);
}

TEST_CASE("what follows a failure is not taken for more training") {
  CHECK(cause_of(strf("{}wandb:  epoch 3\nwandb:  step 90\nwandb:  loss 2.3\n", oom)) == "gpu_oom");
  CHECK(cause_of(strf("{}[rank1]: step 5 loss 0.3\n[rank2]: step 5 loss 0.4\n[rank3]: step 5 loss 0.5\n", oom)) ==
        "gpu_oom");
  CHECK(cause_of(strf("{}Saved checkpoint at step 5\nBest loss: 0.5 at step 4\n", oom)) == "gpu_oom");
  CHECK(cause_of(strf("[rank1]: {}[rank0]: step 5\n[rank0]: step 6\n[rank0]: RuntimeError: NCCL error\n", oom)) ==
        "gpu_oom");
  const auto buffered = strf("  File \"t.py\", line 9, in f\n    g()\n{}step 1\nstep 2\nstep 3\n", oom);
  CHECK(cause_of(buffered) == "unknown");
  CHECK(diagnose::diagnose(buffered, {.code = 1}, {.in_order = false}).cause == Cause::gpu_oom);
}

TEST_CASE("one rank's cause is found under megabytes of the others' errors") {
  std::string log = oom;
  for (int i = 0; i < 15'000; ++i)
    log += strf("[rank{}]: Watchdog caught collective operation timeout: WorkNCCL(OpType=ALLREDUCE)\n", i);
  CHECK(cause_of(log, {.signal = SIGABRT}) == "gpu_oom");
}

TEST_CASE("the numbers tell a busy card from a full one") {
  const auto with = [](const char* holders, const char* held) {
    return cause_of(
        strf("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.00 GiB. GPU 0 has a total capacity of "
             "24.00 GiB of which 100.00 MiB is free. {} Of the allocated memory {} is allocated by PyTorch, and 10.00 "
             "MiB is reserved by PyTorch but unallocated.",
             holders, held));
  };
  CHECK(with("Process 7 has 20.00 GiB memory in use. Including non-PyTorch memory, this process has 3.90 GiB memory in "
             "use.",
             "3.00 GiB") == "gpu_busy");
  CHECK(with("Process 7 has 20.00 GiB memory in use. Process 8 has 3.90 GiB memory in use.", "3.00 GiB") == "gpu_busy");
  CHECK(with("Process 7 has 23.90 GiB memory in use.", "23.00 GiB") == "gpu_oom");
  CHECK(with("Including non-PyTorch memory, this process has 23.90 GiB memory in use.", "3.00 GiB") == "gpu_oom");
}

TEST_CASE("a job's own ranks on one card do not make it busy, unless the driver sees strangers there") {
  const auto cause_with = [](int first, int second, int third, Bytes foreign) {
    const auto message = strf(
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.00 GiB. GPU 0 has a total capacity of 24.00 "
        "GiB of which 100.00 MiB is free. Process {} has 8.00 GiB memory in use. Process {} has 8.00 GiB memory in "
        "use. Process {} has 7.90 GiB memory in use. Of the allocated memory 7.00 GiB is allocated by PyTorch.",
        first, second, third);
    return diagnose::diagnose(message, {.code = 1}, {.cards = {{.total = 24 * gib, .foreign = foreign}}}).cause;
  };
  CHECK(cause_with(5002, 5000, 5001, 0) == Cause::gpu_oom);
  CHECK(cause_with(5002, 5000, 5001, 16 * gib) == Cause::gpu_busy);
  CHECK(cause_with(5002, 310, 5001, 0) == Cause::gpu_busy);
}

TEST_CASE("with no evidence the status decides") {
  CHECK(cause_of("", {.signal = SIGSEGV}) == "crash");
  CHECK(cause_of("", {.code = 134}) == "crash");
  CHECK(cause_of(refused, {.code = 143}) == "killed");
  CHECK(cause_of("", {.code = 127}) == "environment");
  CHECK(cause_of("first\nlast words\n", {.code = 3}) == "unknown");
  CHECK(diagnose::diagnose("first\nlast words\n", {.code = 3}).evidence == "last words");
}

TEST_CASE("the first cause of the final failure wins") {
  CHECK(cause_of(strf("{}RuntimeError: NCCL error in: ProcessGroupNCCL.cpp\n", oom)) == "gpu_oom");
  CHECK(cause_of(strf("{}  3%|#  | 3/90\n  3%|#  | 3/90\n", oom)) == "gpu_oom");
  CHECK(cause_of(strf("{}epoch 1 loss 2.0\nepoch 2 loss 1.0\nKeyError: 'x'\n", oom)) == "user_error");
  CHECK(cause_of("skipping a batch: CUDA out of memory\nKeyError: 'x'\n") == "user_error");
  CHECK(cause_of("  File \"t.py\", line 1\n    check('CUDA out of memory')\nTypeError: no\n") == "user_error");
  CHECK(cause_of(refused, {.signal = SIGABRT}) == "gpu_reservation");
  CHECK(cause_of(strf("{}ResourceExhaustedError: OOM when allocating tensor with shape[8]\n", refused)) == "gpu_oom");
}

TEST_CASE("the message's numbers and names are read") {
  CHECK(
      diagnose::diagnose(oom, {.code = 1}).numbers ==
      std::map<std::string, Bytes>{{"requested", 2 * gib}, {"total", 8 * gib}, {"free", 512 * mib}, {"held", 7 * gib}});
  CHECK(
      diagnose::diagnose("dyld: Library not loaded: @rpath/libcudart.8.0.dylib", {.signal = 6}).details.at("library") ==
      "libcudart.8.0.dylib");
  CHECK(
      diagnose::diagnose("ImportError: /my libs/_caffe.so: undefined symbol: _ZN5caffe3NetIfE7ForwardEPf", {.code = 1})
          .summary ==
      "/my libs/_caffe.so needs the symbol caffe::Net<float>::Forward(float*), which no loaded library defines.");
}

TEST_CASE("binary output does not hide the cause after it") {
  std::string noise;
  for (int i = 0; i < 2'000'000; ++i) noise += static_cast<char>(i % 251 * 7919 % 251);
  CHECK(cause_of(strf("{}\n{}", noise, oom)) == "gpu_oom");
}

TEST_CASE("a job that runs into its own cap has not found the card busy") {
  const std::string message =
      "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.00 GiB. GPU 0 has a total capacity of 24.00 GiB "
      "of which 6.00 GiB is free. "
      "Including non-PyTorch memory, this process has 4.00 GiB memory in use. Of the allocated memory 3.50 GiB is "
      "allocated by PyTorch";
  CHECK(diagnose::diagnose(message, {.code = 1}).cause == Cause::gpu_busy);
  CHECK(diagnose::diagnose(message, {.code = 1}, {.gpu_memory = 4 * gib}).cause == Cause::gpu_oom);
}

TEST_CASE("where the message has no numbers, the driver tells whether others hold the card") {
  const auto cause_with = [](Bytes foreign) {
    return diagnose::diagnose("RuntimeError: CUDA error: out of memory", {.code = 1},
                              {.cards = {{.total = 16 * gib, .foreign = foreign}}})
        .cause;
  };
  CHECK(cause_with(gib) == Cause::gpu_oom);
  CHECK(cause_with(12 * gib) == Cause::gpu_busy);
}

TEST_CASE("a traceback is read behind a margin") {
  for (const std::string margin : {"    | ", "trainer-1  | ", "[03:04:05] "}) {
    INFO(margin);
    CHECK(cause_of(strf("{0}  File \"t.py\", line 9, in f\n{0}    check('CUDA out of memory')\n{0}KeyError: 'x'\n",
                        margin)) == "user_error");
  }
}

TEST_CASE("a traceback that a logger passes on is read without its headings") {
  for (const std::string heading :
       {"[2025-01-02 03:04:05] [INFO] ", "2025-01-02 03:04:05,678 - __main__ - INFO - ",
        "INFO:runner:", "2025-01-02 03:04:05.678 | INFO     | app:run:12 - ", "ERROR 01-02 03:04:05 [core.py:398] "}) {
    INFO(heading);
    CHECK(cause_of(heading + oom) == "gpu_oom");
    CHECK(cause_of(strf("{0}Traceback (most recent call last):\n{0}  File \"t.py\", line 9, in f\n"
                        "{0}    check('CUDA out of memory')\n{0}KeyError: 'x'\n",
                        heading)) == "user_error");
  }
  CHECK_FALSE(diagnose::find_fatal_line("[INFO] KeyError: 'x' is handled by the default\n"));
  CHECK(cause_of("[INFO] set a smaller batch if you see CUDA out of memory\n") == "unknown");
}
