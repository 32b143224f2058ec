#include "config/knob_table.hpp"

#include "config/tables.hpp"
#include "config/yaml.hpp"

namespace trainctl::config {
namespace {

/// Keys alone, or a map that has them under `keys`.
Reader spelling_into(Spelling& target) {
  return [&target](const Field& field) {
    if (!field.is(Node::Kind::map)) {
      texts_into(target.keys)(field);
      return;
    }
    field.read({{"keys", texts_into(target.keys)},
                {"default", text_into(target.fallback)},
                {"ranked", flag_into(target.ranked)}});
    if (target.keys.empty()) field.fail("needs `keys`");
  };
}

Reader changes_into(Changes& target) {
  const auto read_set = [&target](const Field& field) {
    for (const auto& entry : field.entries()) target.set.emplace_back(entry.key(), entry.text());
  };
  return [&target, read_set](const Field& field) {
    field.read({{"set", read_set}, {"drop", texts_into(target.drop)}, {"count", texts_into(target.count)}});
  };
}

template <typename Element>
Reader each_into(std::vector<Element>& target, Element (*read)(const Field&)) {
  return [&target, read](const Field& field) {
    for (const auto& element : field.elements()) target.push_back(read(element));
  };
}

Sign read_sign(const Field& field) {
  Sign sign;
  field.read({{"program", texts_into(sign.programs)},
              {"word", texts_into(sign.words)},
              {"flag", texts_into(sign.flags)},
              {"key", texts_into(sign.keys)},
              {"script", texts_into(sign.script)}});
  return sign;
}

PrecisionSpelling read_precision(const Field& field) {
  PrecisionSpelling spelling;
  field.read({{"keys", texts_into(spelling.keys)},
              {"values", texts_into(spelling.values)},
              {"turns_on", [&](const Field& value) { spelling.turns_on = value.choice<Precision>(); }}});
  if (spelling.keys.empty() || spelling.values.size() != (spelling.turns_on ? 0 : 3)) {
    field.fail("needs `keys`, and either `turns_on` or three `values`: for bf16, fp16 and fp32");
  }
  return spelling;
}

Dialect read_dialect(const Field& field) {
  Dialect dialect;
  field.read({{"name", text_into(dialect.name)},
              {"when", each_into(dialect.when, read_sign)},
              {"style", [&](const Field& value) { dialect.style = value.choice<Style>(); }},
              {"beside", texts_into(dialect.beside)},
              {"python_config", flag_into(dialect.python_config)},
              {"batch_size", spelling_into(dialect.batch_size)},
              {"eval_batch_size", spelling_into(dialect.eval_batch_size)},
              {"grad_accum", spelling_into(dialect.grad_accum)},
              {"workers", spelling_into(dialect.workers)},
              {"device", spelling_into(dialect.device)},
              {"precision", each_into(dialect.precision, read_precision)},
              {"nominal_batch", spelling_into(dialect.nominal_batch)},
              {"steps", spelling_into(dialect.steps)},
              {"eval_steps", texts_into(dialect.eval_steps)},
              {"processes", texts_into(dialect.processes)},
              {"splits_evenly", flag_into(dialect.splits_evenly)},
              {"numbered_devices", flag_into(dialect.numbered_devices)},
              {"gpu_lists", texts_into(dialect.gpu_lists)},
              {"cpu", changes_into(dialect.cpu)},
              {"checkpoints", texts_into(dialect.checkpoints)},
              {"checkpoint_marker", text_into(dialect.checkpoint_marker)},
              {"resume_needs", text_into(dialect.resume_needs)},
              {"resume", changes_into(dialect.resume)}});
  return dialect;
}

Total read_total(const Field& field) {
  Total total;
  field.read({{"extension", text_into(total.extension)},
              {"marks", texts_into(total.marks)},
              {"total", text_into(total.total)},
              {"batch_size", text_into(total.batch_size)},
              {"grad_accum", text_into(total.grad_accum)},
              {"per_process", flag_into(total.per_process)}});
  if (total.marks.empty() || total.total.empty() || total.grad_accum.empty()) {
    field.fail("needs `marks`, `total` and `grad_accum`");
  }
  return total;
}

Launcher read_launcher(const Field& field) {
  Launcher launcher;
  field.read({{"name", texts_into(launcher.names)},
              {"processes", texts_into(launcher.processes)},
              {"several", texts_into(launcher.several)},
              {"folder", texts_into(launcher.folder)},
              {"shares", texts_into(launcher.shares)},
              {"config", texts_into(launcher.config)},
              {"default_configs", texts_into(launcher.default_configs)},
              {"needs_indices", flag_into(launcher.needs_indices)},
              {"placed", changes_into(launcher.placed)},
              {"cpu", changes_into(launcher.cpu)},
              {"live", changes_into(launcher.live)}});
  if (launcher.names.empty()) field.fail("needs a `name`");
  return launcher;
}

void read_table(const std::string& source, const Node& document, KnobTable& table) {
  const auto each = [&](auto& target, auto read) -> Reader {
    return [&, read](const Field& list) {
      if (list.is_unset()) return;
      for (const auto& field : list.elements()) {
        noting_problems(source, table.problems, [&] { target.push_back(read(field)); });
      }
    };
  };
  noting_problems(source, table.problems, [&] {
    if (document.kind == Node::Kind::list) {
      each(table.dialects, read_dialect)(Field(document, "dialects"));
      return;
    }
    Field(document).read({{"dialects", each(table.dialects, read_dialect)},
                          {"totals", each(table.totals, read_total)},
                          {"launchers", each(table.launchers, read_launcher)},
                          {"utilities", texts_into(table.utilities)},
                          {"eval_words", texts_into(table.eval_words)},
                          {"output_words", texts_into(table.output_words)},
                          {"training_words", texts_into(table.training_words)},
                          {"references", texts_into(table.references)}});
  });
}

}  // namespace

const KnobTable& built_in_knobs() {
  static const KnobTable built_in = [] {
    KnobTable table;
    read_table("config/knobs.yaml",
               parse_yaml(
#include "knobs.inc"
                   ),
               table);
    return table;
  }();
  return built_in;
}

KnobTable load_user_knobs(const std::string& folder) {
  KnobTable table;
  read_folder(folder, table.problems,
              [&](const std::string& path, const Node& document) { read_table(path, document, table); });
  return table;
}

KnobTable with_built_in_knobs(KnobTable user) {
  const auto append = [&](auto list) {
    const auto& ours = built_in_knobs().*list;
    (user.*list).insert((user.*list).end(), ours.begin(), ours.end());
  };
  append(&KnobTable::dialects);
  append(&KnobTable::totals);
  append(&KnobTable::launchers);
  append(&KnobTable::utilities);
  append(&KnobTable::eval_words);
  append(&KnobTable::output_words);
  append(&KnobTable::training_words);
  append(&KnobTable::references);
  return user;
}

}  // namespace trainctl::config
