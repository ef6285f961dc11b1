# System packages first, then the wraps in subprojects/. All are system
# includes, so that warnings and clang-tidy speak only of our own code.

cpp = meson.get_compiler('cpp')

threads_dep = dependency('threads')
dl_dep = cpp.find_library('dl', required: false)
crypto_dep = dependency('libcrypto', version: '>=3.0', include_type: 'system')
ssl_dep = dependency('libssl', include_type: 'system')
curl_dep = dependency('libcurl', version: '>=7.88', required: get_option('http'), include_type: 'system')
p11kit_dep = dependency('p11-kit-1', include_type: 'system')
mpi_dep = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')
re2_dep = dependency('re2', include_type: 'system')
cli11_dep = dependency('CLI11', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')
# Static as a subproject, which would not install its shared library.
toml_dep = dependency('tomlplusplus',
  default_options: ['default_library=static'],
  include_type: 'system',
)

if not cpp.has_header('boost/math/distributions/students_t.hpp')
  error('The Boost.Math headers are missing (libboost-math-dev on Debian and Ubuntu).')
endif
boost_dep = declare_dependency()

# The rest have no Meson build of their own, and before Meson 1.3 a wrap cannot
# fall back to a CMake one by itself.
wraps = {
  'google-benchmark': {
    'targets': ['benchmark'],
    'defines': {
      'BENCHMARK_ENABLE_INSTALL': false,
      'BENCHMARK_ENABLE_TESTING': false,
      'BENCHMARK_ENABLE_WERROR': false,
    },
  },
  'abseil-cpp': {
    'targets': ['cord', 'status', 'statusor', 'str_format', 'strings', 'time'],
    'pkg_config_prefix': 'absl_',
    # Meson 1.0 loses the links between abseil's own libraries, and adds
    # those of other platforms unless these are spelled out as false.
    'link_every_target': true,
    'defines': {'ANDROID': false, 'MINGW': false},
  },
}
if get_option('tests')
  wraps += {'googletest': {'targets': ['gtest_main', 'gtest', 'gmock']}}
endif

resolved = {}
foreach wrap, spec : wraps
  use_system = (get_option('wrap_mode') != 'forcefallback'
    and wrap not in get_option('force_fallback_for'))
  deps = []
  foreach target : use_system ? spec['targets'] : []
    dep = dependency(spec.get('pkg_config_prefix', '') + target,
      method: 'pkg-config',
      required: get_option('wrap_mode') == 'nofallback',
      include_type: 'system',
    )
    deps += dep
    use_system = use_system and dep.found()
  endforeach

  if not use_system
    cmake = import('cmake')
    options = cmake.subproject_options()
    options.set_install(false)
    # abseil's types depend on the language standard, so it must be ours.
    options.add_cmake_defines(spec.get('defines', {}) + {
      'BUILD_SHARED_LIBS': false,
      'CMAKE_BUILD_TYPE': 'Release',
      'CMAKE_CXX_STANDARD': '20',
      'CMAKE_POSITION_INDEPENDENT_CODE': true,
    })
    built = cmake.subproject(wrap, options: options)
    deps = []
    foreach target : spec.get('link_every_target', false) ? built.target_list() : spec['targets']
      if built.target_type(target) == 'static_library'
        deps += built.dependency(target, include_type: 'system')
      endif
    endforeach
  endif
  resolved += {wrap: deps}
endforeach

benchmark_dep = declare_dependency(dependencies: resolved['google-benchmark'])
absl_deps = resolved['abseil-cpp']
if get_option('tests')
  gtest_dep = declare_dependency(dependencies: resolved['googletest'])
  gmock_dep = gtest_dep
endif
