trainctl_layer(config
  SOURCES encoding.cpp field.cpp job_file.cpp job_schema.cpp knob_table.cpp placeholders.cpp rule_table.cpp
          settings_file.cpp shell_scanner.cpp tables.cpp yaml.cpp yaml_values.cpp
  USES model
  HIDES dep::yaml)
trainctl_embed(config "${CMAKE_CURRENT_SOURCE_DIR}/knobs.yaml" knobs.inc)
