# What is installed beside the program.

# The program looks in ../share and ../lib, so that a prefix can be moved.
assert(not get_option('bindir').contains('/'), 'bindir must be directly below the prefix.')
install_subdir(meson.project_source_root() / 'scripts/p11bench_report',
  install_dir: 'share/p11bench',
  exclude_directories: [
    '__pycache__', 'answers/__pycache__', 'sections/__pycache__', 'templates/__pycache__',
  ],
)

install_subdir(meson.project_source_root() / 'docs',
  install_dir: get_option('datadir') / 'doc/p11bench',
  strip_directory: true,
)

install_data(
  meson.project_source_root() / 'README.md',
  meson.project_source_root() / 'CHANGELOG.md',
  install_dir: get_option('datadir') / 'doc/p11bench',
)

install_data('completion.bash',
  install_dir: get_option('datadir') / 'bash-completion/completions',
  rename: 'p11bench',
)

if meson.can_run_host_binaries()
  custom_target('manual',
    input: ['manual.py', 'p11bench.1.in'],
    output: 'p11bench.1',
    command: [find_program('python3'), '@INPUT@', p11bench_exe, meson.project_version()],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
