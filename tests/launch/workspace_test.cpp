#include "launch/hook.hpp"
#include "launch/invocation.hpp"
#include "launch/library_search.hpp"
#include "settings/job.hpp"

using namespace trainctl;

namespace {

const test::TempFolder hooks;

launch::Invocation compose(const Spec& spec, const Settings& settings, const Environment& submitted = {}) {
  return launch::compose(
      spec, {submitted}, test::Surveyed(spec, {}).survey,
      {.job = 7, .attempt = 2, .default_device = "cuda", .settings = settings, .hook_root = hooks.path()});
}

Environment environment_for(Spec spec, const Settings& settings, const Environment& submitted = {}) {
  spec.command = {{"train"}, false};
  return compose(spec, settings, submitted).launch.environment;
}

}  // namespace

TEST_CASE("a job without the hook gets its submitter's environment, and little more") {
  CHECK(environment_for({.name = "n", .env = {{"B", "{attempt}"}}, .hook = Hook::off},
                        {.values = {{Setting::workers, 0}}},
                        {{"A", "1"}, {"B", "1"}, {"TRAINCTL_BATCH_SIZE", "of the parent job"}}) ==
        Environment{{"A", "1"},
                    {"B", "2"},
                    {"PYTHONUNBUFFERED", "1"},
                    {"TRAINCTL_ATTEMPT", "2"},
                    {"TRAINCTL_JOB_ID", "7"},
                    {"TRAINCTL_JOB_NAME", "n"},
                    {"TRAINCTL_WORKERS", "0"}});
}

TEST_CASE("CPU mode overrules the job's own device variables") {
  const Spec spec{.env = {{"CUDA_VISIBLE_DEVICES", "0"}}, .values = {{Setting::device, std::string("cuda:0")}}};
  const auto environment = environment_for(spec, {.cpu_mode = true}, {{"PYTHONPATH", "/mine"}});
  CHECK(environment.at("CUDA_VISIBLE_DEVICES").empty());
  CHECK(environment.at("ROCR_VISIBLE_DEVICES").empty());
  CHECK(environment.at("JAX_PLATFORMS") == "cpu");
  CHECK(environment.at("ACCELERATE_USE_CPU") == "true");
  CHECK(environment.at("TRAINCTL_DEVICE") == "cpu");
  const auto path = split(environment.at("PYTHONPATH"), ':');
  CHECK(os::exists(path.at(0) + "/sitecustomize.py"));
  CHECK(path.at(1) == "/mine");
  CHECK_FALSE(environment_for({.hook = Hook::off}, {.cpu_mode = true}).contains("PYTHONPATH"));
}

TEST_CASE("`device: auto` is the discovered device, unless the submitter hid it") {
  CHECK(environment_for({.values = {{Setting::device, std::string("auto")}}}, {}).at("TRAINCTL_DEVICE") == "cuda");
  CHECK(environment_for({.values = {{Setting::device, std::string("auto")}}}, {}, {{"CUDA_VISIBLE_DEVICES", ""}})
            .at("TRAINCTL_DEVICE") == "cpu");
}

TEST_CASE("a found library's folder follows the user's own, and never adds the current folder") {
  const Settings settings{.library_path = {"/cuda"}};
  CHECK(environment_for({}, settings).at("LD_LIBRARY_PATH") == "/cuda");
  CHECK(environment_for({}, settings, {{"LD_LIBRARY_PATH", "/mine"}}).at("LD_LIBRARY_PATH") == "/mine:/cuda");
}

TEST_CASE("a shell command sets the DYLD variables that macOS strips") {
  const auto invocation = compose({.command = {{"train"}, true}}, {.library_path = {"/cuda"}});
  CHECK(invocation.launch.environment.at("TRAINCTL_DYLD_LIBRARY_PATH") == "/cuda");
  CHECK_CONTAINS(join(invocation.launch.arguments, " "), "export DYLD_LIBRARY_PATH=\"$TRAINCTL_DYLD_LIBRARY_PATH\";");
}

TEST_CASE("libraries are found where people have them") {
  const test::TempFolder root;
  root.write("my [cuda]/lib64/libone.so.1", "");
  root.write("my [cuda]/lib64/stubs/libcuda.so", "");
  root.write("conda/lib/libtwo.so.1", "");
  root.write("venv/bin/python", "", 0700);
  root.write("venv/lib/python3.12/site-packages/nvidia/cudnn/lib/libthree.so.1", "");
  root.write("usr/local/cuda-8.0/lib64/libfour.so.1", "");
  root.write("usr/local/cuda-8.0/lib64/libone.so.1", "");
  root.write("Developer/NVIDIA/CUDA-8.0/lib/libfive.dylib", "");
  const Spec spec{.command = {{"venv/bin/python train.py"}, true}, .workdir = root.path()};
  const Environment environment{
      {"CUDA_HOME", root / "my [cuda]/"}, {"CONDA_PREFIX", root / "conda"}, {"PATH", "/none"}};
  const auto find = [&](const char* name) {
    return launch::find_library_folder(name, spec, environment, root.path()).value_or("nowhere");
  };
  CHECK(find("libone.so.1") == root / "my [cuda]/lib64");
  CHECK(find("libtwo.so.1") == root / "conda/lib");
  CHECK(find("libthree.so.1") == root / "venv/lib/python3.12/site-packages/nvidia/cudnn/lib");
  CHECK(find("libfour.so.1") == root / "usr/local/cuda-8.0/lib64");
  CHECK(find("libfive.dylib") == root / "Developer/NVIDIA/CUDA-8.0/lib");
  CHECK(find("libone.so.2") == "nowhere");
  CHECK(find("libcuda.so") == "nowhere");
}

TEST_CASE("a damaged hook is written again") {
  const test::TempFolder root;
  const auto file = launch::install_hook(root.path()) + "/sitecustomize.py";
  os::replace_file(file, "");
  launch::install_hook(root.path());
  CHECK_CONTAINS(os::try_read_file(file).value_or(""), "TRAINCTL_HOOK");
}

TEST_CASE("a command that sets PYTHONPATH still gets the hook") {
  const auto command = [](const Command& given) {
    return replace_all(join(compose({.command = given}, {.cpu_mode = true}).launch.arguments, " "),
                       launch::install_hook(hooks.path()), "/hook");
  };
  CHECK_CONTAINS(command({{"export PYTHONPATH=src; PYTHONPATH=. python t.py ' PYTHONPATH=x'"}, true}),
                 "export PYTHONPATH=/hook:src; PYTHONPATH=/hook:. python t.py ' PYTHONPATH=x'");
  CHECK(command({{"env", "PYTHONPATH=.", "python"}}) == "env PYTHONPATH=/hook:. python");
}
