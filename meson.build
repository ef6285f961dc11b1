project('p11bench', 'cpp',
  version: '0.2.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2'],
)

# Defines every NAME_dep, and absl_deps.
subdir('packaging/dependencies')

root_include = include_directories('.')

subdir('src')
subdir('bench')
subdir('packaging')
if get_option('tests')
  subdir('tests')
endif

# Links that let the program run straight from the build folder: a short path
# to it, and the report package beside it, where it looks.
foreach link, target : {
  'p11bench': 'bench/p11bench',
  'bench/p11bench_report': meson.current_source_dir() / 'scripts/p11bench_report',
}
  run_command('ln', '-sfn', target, meson.current_build_dir() / link, check: true)
endforeach
