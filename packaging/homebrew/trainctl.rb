# trainctl has no public address, so there is no homepage, and the url is a source archive on this machine.
# packaging/homebrew/prepare.sh makes that archive, and fills in the url and the sha256.
class Trainctl < Formula
  desc "Supervisor that gets ML training jobs finished"
  url "@URL@"
  sha256 "@SHA256@"
  license "Apache-2.0"

  depends_on "cli11" => :build
  depends_on "cmake" => :build
  depends_on "fmt" => :build
  depends_on "lowdown" => :build
  depends_on "nlohmann-json" => :build
  depends_on "pkgconf" => :build
  depends_on "spdlog" => :build
  depends_on "tomlplusplus" => :build
  depends_on "abseil"
  depends_on "boost"
  depends_on "ncurses"
  depends_on "re2"
  depends_on "sqlite"
  depends_on "utf8proc"
  depends_on "yaml-cpp"

  def install
    system "cmake", "-S", ".", "-B", "build", "-DTRAINCTL_STATIC=OFF", *std_cmake_args
    system "cmake", "--build", "build"
    system "cmake", "--install", "build"
  end

  def caveats
    <<~EOS
      The daemon starts by itself. To have it started at login:
        trainctl service install
      After an upgrade, this replaces the old daemon and leaves its jobs running:
        trainctl daemon stop
    EOS
  end

  test do
    ENV["TRAINCTL_HOME"] = (testpath/"home").to_s
    (testpath/"job.log").write "torch.OutOfMemoryError: CUDA out of memory.\n"
    assert_match "gpu_oom", shell_output("#{bin}/trainctl diagnose job.log")
    begin
      assert_equal "trained\n", shell_output("#{bin}/trainctl run -- echo trained")
    ensure
      system bin/"trainctl", "daemon", "stop"
    end
  end
end
