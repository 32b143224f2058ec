#include "logs/mask.hpp"

#include <map>

#include "support/test.hpp"

using namespace trainctl;

TEST_CASE("secrets are masked, and the text around them stays") {
  // The tokens are put together here, so that no scanner takes this file for a leak.
  const std::string filler = "aB3dE6gH9jK2mN5pQ8sT1vW4";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"train.py --token hunter2 --lr 0.1", "train.py --token *** --lr 0.1"},
      {"--api-key=abc --hub_token 'a b' x", "--api-key=*** --hub_token '***' x"},
      {"run '--password=a b c' next", "run '--password=***' next"},
      {R"(run --password 'it'\''s; x' next)", "run --password '***' next"},
      {"--password a,b&c next", "--password *** next"},
      {"--token \\\n  abc next", "--token \\\n  *** next"},
      {"logger.wandb.apiKey=abc db.password=x", "logger.wandb.apiKey=*** db.password=***"},
      {"PGPASSWORD=abc AWS_SECRET_ACCESS_KEY=d/e+f psql", "PGPASSWORD=*** AWS_SECRET_ACCESS_KEY=*** psql"},
      {R"({"client_secret":"a\"b","n":1})", R"({"client_secret":"***","n":1})"},
      {"Namespace(hf_token='abc', lr=0.1)", "Namespace(hf_token='***', lr=0.1)"},
      {"Command '['t.py', '--token', 'abc']' died", "Command '['t.py', '--token', '***']' died"},
      {"config: password: abc", "config: password: ***"},
      {"run --verbose --token abc", "run --verbose --token ***"},
      {"--my-key " + filler, "--my-key ***"},
      {"postgres://me:p@ss@db.example/x", "postgres://***@db.example/x"},
      {"https://abc@git.example/x", "https://***@git.example/x"},
      {"https://s.example/a?n=1&X-Amz-Signature=abc&b=2", "https://s.example/a?n=1&X-Amz-Signature=***&b=2"},
      {"curl -H 'Authorization: Basic YTpi' -u me:pw x", "curl -H 'Authorization: ***' -u me:*** x"},
      {"curl -H \"X-Api-Key: abc\" x", "curl -H \"X-Api-Key: ***\" x"},
      {"sent Bearer abc.def-123 to", "sent Bearer *** to"},
      {"wandb login abc123 && go", "wandb login *** && go"},
      {"using hf_" + filler + ", ghp_" + filler + " and sk-" + filler, "using ***, *** and ***"},
      {"eyJ" + filler + "." + filler + ".x end", "*** end"},
      {"https://hooks.slack.com/services/T0/B0/x y", "https://hooks.slack.com/services/*** y"},
      {"-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----\nx", "***\nx"},
  };
  for (const auto& [text, masked] : cases) {
    CHECK(logs::mask_secrets(text) == masked);
    CHECK(logs::mask_secrets(masked) == masked);
  }
}

TEST_CASE("what only sounds like a secret stays") {
  for (const std::string text :
       {"--tokenizer gpt2 --max_new_tokens 512 --pad_token '<pad>' --text-key body", "hub_token=None, author=me",
        "--use_auth_token --lr 0.1", "--token $HF_TOKEN", "--password-file a.txt", "KeyError: 'label'",
        "http://localhost:8000/a@b", "the token was refused", "task-specific-fine-tuning-of-a-model",
        "forward pass: 3ms", "", "--token", "\xFF\xFE="}) {
    CHECK(logs::mask_secrets(text) == text);
  }
}

TEST_CASE("a command's assignments are masked, but not its arguments") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"A=1 b='x y' python t.py lr=0.1 MODEL.LR=2 --n=3", "A=*** b=*** python t.py lr=0.1 MODEL.LR=2 --n=3"},
      {"cd x; export proxy=p&& env -i 'B=c d' e=f t.py g=h", "cd x; export proxy=***&& env -i 'B=***' e=*** t.py g=h"},
      {"sh -c 'A=1 b=2 t.py' && docker run -e C=d img", "sh -c 'A=*** b=*** t.py' && docker run -e C=*** img"},
      {"A=$(cat a b) t.py", "A=*** t.py"},
  };
  for (const auto& [command, masked] : cases) {
    std::vector<logs::Assignment> found;
    CHECK(logs::mask_assignments(command, found) == masked);
    CHECK(!found.empty());
  }
}

TEST_CASE("variables' values are masked wherever they can be told from other text") {
  const std::vector<logs::Assignment> variables{{"MODE", "offline"},
                                                {"THREADS", "1"},
                                                {"BUCKET", "team-bucket"},
                                                {"URL", "s3://team-bucket/x"},
                                                {"PIN_SECRET", "4711"}};
  CHECK(logs::mask_values("offline: 1 of s3://team-bucket/x, myteam-bucket; THREADS=1 4711 47110", variables) ==
        "***: 1 of ***, my***; THREADS=*** *** 47110");
  CHECK(logs::mask_environment_dumps("HOME=/h\nloss=1\nenviron({'A': 'b'})\nx") == "HOME=***\nloss=1\nenviron({***\nx");
}

TEST_CASE("a variable may be a secret by its name or by its looks") {
  for (const char* name : {"GEMINI_KEY", "VENDOR_KEY_2", "gemini_key", "TOKEN_GITLAB", "KEY_PROD", "MYKEY", "DB_PW"})
    CHECK(logs::is_secret_variable(name, "tiny-words"));
  CHECK(logs::is_secret_variable("VENDOR", "v1.aB3dE6gH9jK2mN5pQ8sT"));
  CHECK(logs::mask_secrets("GEMINI_KEY=abc SORT_KEY=loss run") == "GEMINI_KEY=*** SORT_KEY=loss run");
  for (const auto& [name, value] : std::map<std::string, std::string>{{"TEXT_KEY", "sentence_1"},
                                                                      {"KEY_FOLDER", "/etc/keys"},
                                                                      {"ENV", "py311-torch2-cuda121"},
                                                                      {"MODEL", "ConvNextV2ForImageClassification"}}) {
    CHECK_FALSE(logs::is_secret_variable(name, value));
  }
}

TEST_CASE("what a cut or a wrap leaves of a secret is masked") {
  const auto masked = [](const std::string& text, const std::string& secret) {
    std::vector<logs::Assignment> secrets{{"TOKEN", secret}};
    logs::add_parts_shown(text, secrets);
    return logs::mask_cut_words(logs::mask_values(text, secrets));
  };
  const std::string secret = "aB3dE6gH9jK2mN5pQ8sT1vW4";
  CHECK(masked("got 'aB3dE6gH9jK2... here", secret) == "got '***... here");
  CHECK(masked("got aB3dE6gH9jK2\nmN5pQ8sT1vW4 here", secret) == "got ***\n*** here");
  CHECK(masked("got open ses…", "open sesame now") == "got ***…");
  CHECK(masked("at https://me:unkno… and …wn-end here", secret) == "at ***… and …*** here");
  CHECK(masked("in /home/me/project", "/home/me/project/key.json") == "in /home/me/project");
}

TEST_CASE("a code that an error calls a key is masked, though nothing else is known of it") {
  CHECK(logs::mask_secrets("invalid API key 3e8319002d3167d53e5753dc98fa36a1.") == "invalid API key ***.");
  CHECK(logs::mask_secrets("unexpected token 50256 in the vocabulary") == "unexpected token 50256 in the vocabulary");
}
