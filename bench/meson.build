suite_files = []
foreach name : ['matrix', 'xks', 'drive', 'envelope', 'lifecycle', 'signing', 'symmetric', 'keygen', 'pqc',
                'failover', 'key-service', 'batch']
  suite_files += 'suites' / name + '.toml'
endforeach

p11bench_exe = executable('p11bench',
  'dry_run.cc', 'google_benchmark.cc', 'help.cc', 'invocation.cc', 'main.cc', 'run_command.cc',
  'token_commands.cc', 'compare_command.cc', 'file_commands.cc', 'file_commands_help.cc',
  'report_command.cc', 'summary_command.cc',
  custom_target(input: suite_files, output: 'suites.inc', command: [embed, '@OUTPUT@', '@INPUT@']),
  cpp_args: '-DP11BENCH_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [core_dep, benchmark_dep],
  override_options: untimed_options,
  install: true,
)

if mpi_dep.found()
  shared_module('p11bench-mpi', '../src/link/mpi_plugin.cc',
    name_prefix: '',
    include_directories: root_include,
    dependencies: mpi_dep,
    install: true,
    install_dir: 'lib/p11bench',
  )
endif
