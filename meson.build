project('p11bench', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2'],
)

threads_dep = dependency('threads')
dl_dep = meson.get_compiler('cpp').find_library('dl', required: false)
crypto_dep = dependency('libcrypto', version: '>=3.0')
p11kit_dep = dependency('p11-kit-1')
benchmark_dep = dependency('benchmark')
json_dep = dependency('nlohmann_json')
toml_dep = dependency('tomlplusplus')
mpi_dep = dependency('ompi-c', required: get_option('mpi'))

absl_deps = []
foreach name : ['flags', 'flags_reflection', 'status', 'statusor', 'str_format', 'strings', 'time']
  absl_deps += dependency('absl_' + name)
endforeach

root_include = include_directories('.')

subdir('src')
subdir('bench')
if get_option('tests')
  gtest_dep = dependency('gtest', main: true)
  gmock_dep = dependency('gmock')
  subdir('tests')
endif
