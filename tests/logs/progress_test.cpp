#include "logs/progress.hpp"

#include <cmath>

#include "support/test.hpp"

using namespace trainctl;

namespace {

logs::ProgressTracker track(std::string_view log, std::optional<std::int64_t> planned_epochs = {}) {
  logs::ProgressTracker tracker(planned_epochs);
  for (std::size_t at = 0; at < log.size(); at += 7) tracker.feed(log.substr(at, 7));
  tracker.flush();
  return tracker;
}

/// "step/total epoch/epochs percent seconds-left", with `-` for what is not known.
std::string summary(std::string_view log, std::optional<std::int64_t> planned_epochs = {}) {
  const auto at = track(log, planned_epochs).position();
  const auto text = [](const auto& value, double scale = 1) {
    return value ? std::to_string(std::llround(static_cast<double>(*value) * scale)) : "-";
  };
  return text(at.step) + "/" + text(at.total) + " " + text(at.epoch) + "/" + text(at.epochs) + " " +
         text(at.fraction, 100) + " " + text(at.left);
}

std::string bar(const std::string& label, int step, int total, const std::string& postfix = "") {
  return "\r" + label + " 50%|██  | " + std::to_string(step) + "/" + std::to_string(total) + " [00:04<00:05, 10.0it/s" +
         postfix + "]";
}

std::string inner(const std::string& bar) { return "\n" + bar + "\x1b[A"; }

using Cases = std::vector<std::pair<std::string, std::string>>;

void check(const Cases& cases) {
  for (const auto& [log, expected] : cases) {
    INFO(log);
    CHECK(summary(log) == expected);
  }
}

}  // namespace

TEST_CASE("plain lines give the step and the epoch") {
  check({{"epoch 3/10", "-/- 3/10 30 -"},
         {"step 40/900\n", "40/900 -/- 4 -"},
         {"Epoch [3/10], Step [50/100], Loss: 0.4", "50/100 3/10 25 -"},
         {"iter 40: loss 1.2, time 30ms", "40/- -/- - -"},
         {"2026-01-02 03:04:05 INFO Step 1,000 of 10,000", "1000/10000 -/- 10 -"},
         {"Train Epoch: 2 [640/60000 (1%)]\tLoss: 0.5", "640/60000 2/- - -"},
         {"Epoch: [3][ 40/900]\tTime 0.1 (0.2)\tLoss 1.2e+00 (1.3)", "40/900 3/- - -"},
         {"[3/10][50/100] Loss_D: 1.2", "50/100 3/10 25 -"},
         {"epoch 0/10 step 50/100\nepoch 1/10 step 10/100", "10/100 1/10 11 -"},
         {"epoch 2/10 step 190/1000\nepoch 3/10 step 210/1000", "210/1000 3/10 21 -"},
         {"step 40/900\nsaved at step 40\nstep 41 loss 0.2", "41/900 -/- 5 -"},
         {"01/02 03:04:05 - mmengine - INFO - Epoch(train)  [1][ 50/7330]  loss: 1.9", "50/7330 1/- - -"},
         {"Train: 3 [ 200/1251 ( 16%)]  Loss: 6.93 (6.94)", "200/1251 3/- - -"},
         {"Epoch 3\n", "-/- 3/- - -"}});
}

TEST_CASE("dates, paths, scores and settings are no progress") {
  for (const auto* log : {"12/25/2026 started",
                          "epoch 3/10/2026",
                          "saved runs/epoch 3/10.pt",
                          "wrote epoch=3-step=500.ckpt",
                          "Accuracy: 9800/10000 (98%)",
                          "loss 0.3 accuracy [98/100]",
                          "Namespace(epoch=10, step=5, loss=1)",
                          "epoch: 10",
                          "batch_size=32 max_iter=100 --epoch 3",
                          "batch: 32",
                          "Step 1/5 : FROM ubuntu",
                          "[3/10] Building CXX object",
                          "best epoch 3, acc 0.9",
                          "Resuming from epoch 3",
                          "Downloading shard, step 3/10",
                          "3/4 of the data",
                          "step 9/3",
                          "step 99999999999999999999/3",
                          "  Num Epochs = 3",
                          "step 0/0"}) {
    INFO(log);
    CHECK(summary(log) == "-/- -/- - -");
  }
}

TEST_CASE("tqdm's bars give the rate and the time left") {
  check({{bar("", 50, 100), "50/100 -/- 50 5"},
         {"\r 10%|# | 1.20k/12.0k [1:00:00<9:00:00, 3.00s/it]", "1200/12000 -/- 10 32400"},
         {"\r45it [00:04, 10.0it/s]", "45/- -/- - -"},
         {"\r  0%|  | 0/100 [00:00<?, ?it/s]", "0/100 -/- 0 -"},
         {bar("Epoch 3/10:", 50, 100), "50/100 3/10 25 75"},
         {"Epoch 3/10\n" + bar("", 50, 100), "50/100 3/10 25 75"},
         {bar("", 100, 100) + "\nepoch 1/10 loss 1\n" + bar("", 50, 100), "50/100 2/10 15 85"},
         {bar("Epochs:", 2, 10), "-/- 2/10 20 5"},
         {bar("Epochs:", 2, 10) + inner(bar("", 50, 100)), "50/100 3/10 25 75"},
         {bar("", 2, 10) + inner(bar("", 50, 100, ", loss=1")), "50/100 3/10 25 75"},
         {bar("", 2, 10) + "epoch 3/10 loss 1\n" + bar("", 3, 10), "3/10 3/10 30 5"}});
  CHECK(track("\r 10%|# | 1/10 [00:04<00:36, 4.00s/batch]").position().rate == 0.25);
  CHECK(track(bar("", 1, 2, ", loss=0.25, lr=1e-5")).metrics() ==
        std::map<std::string, double>{{"loss", 0.25}, {"lr", 1e-5}});
}

TEST_CASE("other bars do not pass for the training's") {
  for (const auto& other : {bar("Downloading shards:", 1, 2), bar("Map:", 1, 2), bar("Generating train split:", 1, 2),
                            bar("Validation DataLoader 0:", 1, 2), bar("Epoch 3 [val]:", 1, 2, ", loss=9"),
                            bar("Loading checkpoint shards:", 1, 2), bar("  Class  Images  Instances:", 1, 2),
                            std::string("\rmodel.bin: 50%|█ | 1.0G/2.0G [00:04<00:04, 250MB/s]"),
                            std::string("\rExecuting: 50%|# | 3/6 [00:25<00:25, 8.50s/cell]"),
                            std::string("\n1/1 [======] - 0s 20ms/step"), std::string("\nTest: [1/2] Loss 9")}) {
    INFO(other);
    CHECK(summary(other) == "-/- -/- - -");
    CHECK(summary(bar("", 50, 100, ", loss=1") + other) == "50/100 -/- 50 5");
    CHECK(track(bar("", 50, 100, ", loss=1") + other).metrics().at("loss") == 1);
  }
  CHECK(summary(bar("", 50, 100) + inner(bar("", 1, 8))) == "50/100 -/- 50 5");
  CHECK(summary(bar("", 8, 8) + "\nepoch 1/10 loss 1") == "-/- 1/10 10 -");
}

TEST_CASE("the frameworks' bars are read") {
  const std::string keras = "Epoch 3/10\n\r100/100 [======] - 5s 50ms/step - loss: 0.3 - val_loss: 0.4\n";
  check({{"Epoch 3/10\n\r 50/100 [==>...] - ETA: 5s - loss: 0.3\b\b\b", "50/100 3/10 25 75"},
         {keras + "\r 1/20 [>....] - ETA: 1s - loss: 0.5", "100/100 3/10 30 35"},
         {keras + "Epoch 4/10\n", "0/100 4/10 30 35"},
         {"Epoch 3/10\n100/100 - 5s - 50ms/step - loss: 0.3", "100/100 3/10 30 35"},
         {"Epoch 3/10\n\x1b[1m 50/100\x1b[0m \x1b[32m━━\x1b[0m━━ \x1b[1m5s\x1b[0m 100ms/step - loss: 0.3",
          "50/100 3/10 25 75"},
         {"Epoch 1/2\n     45/Unknown 4s 50ms/step - loss: 0.3", "45/- 1/2 0 -"},
         {bar("Epoch 2:", 50, 100, ", v_num=0"), "50/100 2/- - -"},
         {"Epoch 2/9 ━━━╸━━ 50/100 0:00:04 • 0:00:05 10.00it/s v_num: 0.000", "50/100 2/10 25 75"},
         {bar("", 50, 100) + "\r{'loss': '0.5', 'epoch': '1.5'}\n" + bar("", 1, 8), "50/100 2/- 50 5"},
         {bar("   3/10   2.5G   1.5   1.25   1   40   640:", 50, 100), "50/100 3/10 25 75"},
         {"\x1b[K   3/10   2.5G   1.5   1.25   1   40   640: 50% ━━━─── 50/100 10.0it/s 4.1s<5.0s",
          "50/100 3/10 25 75"}});
  CHECK(summary(bar("Epoch 2:", 50, 100, ", v_num=0"), 10) == "50/100 2/10 25 75");
  CHECK(track(bar("   3/10   2.5G   1.5   1.25   1   40   640:", 50, 100)).metrics().at("loss") == 3.75);
  CHECK(track("Epoch 2/2 ━━ 8/8 0:00:00 • 0:00:00 9it/s loss:\n   0.5 val_loss:  \n   1.5\n").metrics().size() == 2);
  CHECK(track(keras).metrics() == std::map<std::string, double>{{"loss", 0.3}, {"val_loss", 0.4}});
}

TEST_CASE("a loss is broken while its latest value is not finite") {
  for (const auto* log : {"step 2/9 loss nan", "loss=inf", "Loss: tensor(nan, grad_fn=<Mean>)",
                          "{'loss': NaN, 'epoch': 1.0}", "{'loss': 0.0, 'grad_norm': nan, 'epoch': 1.0}"}) {
    INFO(log);
    CHECK(track(log).broken_metric());
  }
  for (const auto* log :
       {"step 1 loss nan\nstep 2 loss 1", "step 1 loss 1 best_loss=inf", "val_loss improved from inf to 1",
        "loss information", "{'loss': 1.0, 'grad_norm': inf}", "loss scale: inf"}) {
    INFO(log);
    CHECK(!track(log).broken_metric());
  }
}

TEST_CASE("numbers that no count or time can be are left out") {
  check({{"{'loss': 0.5, 'epoch': 1.2e9995}\n", "-/- -/- - -"},
         {"10%|█ | 1/10 [00:05<1e999:45, 2.0it/s]\n", "1/10 -/- 10 5"},
         {"10%|█ | 1/10 [00:05<?, 1e-308it/s]\n", "1/10 -/- 10 -"},
         {"1/10 [>...] - ETA: 1e-308s - loss: 1\n", "1/10 -/- 10 0"}});
  CHECK(std::isfinite(track("0/0 2.5G 1.2 40 640: 5it [00:05, 1.0it/s]\n").position().fraction.value_or(0)));
}

TEST_CASE("bars are read with spaced units and grouped digits, and a table's row is no bar") {
  check({{"train 45 steps [00:04, 10.0 steps/s, loss=0.3]", "45/- -/- - -"},
         {"train: 45 batch [00:04,  2.5s/ batch, loss=0.3]", "45/- -/- - -"},
         {"1,200/5,000 - 5s - loss: 0.3", "1200/5000 -/- 24 5"},
         {"Training ━━━╸━━ 1,200/5,000 0:00:04 100.0it/s", "1200/5000 -/- 24 38"},
         {"Training ━━━╸━━ 50/100 0:00:04<0:00:07", "50/100 -/- 50 7"},
         {"│ epoch │ 3/10 │ loss: 0.3 │", "-/- -/- - -"},
         {"━━━╸━━ 450/100 loss: 0.3", "-/- -/- - -"}});
  CHECK(track(bar("   3/10   2.5G   1.5   1.25   1   1.2e+03   640:", 50, 100)).metrics().at("loss") == 3.75);
}
