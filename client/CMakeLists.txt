trainctl_layer(client
  SOURCES command_line.cpp connection.cpp daemon_start.cpp explanation.cpp follow.cpp job_input.cpp terminal.cpp views.cpp
          commands/check.cpp commands/daemon.cpp commands/diagnose.cpp commands/gpus.cpp commands/inspect.cpp
          commands/logs.cpp commands/manage.cpp commands/submit.cpp
  USES model config platform protocol
  HIDES attempt diagnosis knobs recovery workspace dep::cli11 Threads::Threads)
trainctl_program(trainctl main.cpp client)
