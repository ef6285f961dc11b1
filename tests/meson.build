# Compiling takes far longer than running, so it is done in one piece and plain.
test_options = ['unity=on', 'unity_size=20', 'optimization=0']

engine_args = ['-DPUBLISHED_DATA="@0@"'.format(meson.current_source_dir() / 'data/published')]
if get_option('b_sanitize').contains('address') or get_option('b_sanitize').contains('thread')
  engine_args += '-DSANITIZER_OWNS_HEAP'
endif
# Only what these tests use, so that the build with TSan is short.
engine_objects = []
foreach source : timed_sources
  if source.split('/')[0] in ['base', 'stats', 'model', 'engine']
    engine_objects += timed.extract_objects(source)
  endif
endforeach
engine_test = executable('engine_test',
  'engine/allocation_count.cc', 'engine/engine_test.cc', 'engine/histogram_test.cc',
  'engine/operation_pool_test.cc', 'engine/schedule_test.cc', 'engine/statistics_test.cc',
  'engine/worker_test.cc',
  cpp_args: engine_args,
  objects: engine_objects + timed.extract_objects('runner/operation_pool.cc'),
  include_directories: root_include,
  dependencies: [external_deps, gtest_dep],
  override_options: test_options,
)
test('engine', engine_test, suite: 'engine', timeout: 120)

# These have one thread, so TSan leaves them out.
analysis_test = executable('analysis_test',
  'engine/accuracy_test.cc', 'engine/guards_test.cc', 'engine/judge_test.cc',
  'engine/search_test.cc', 'engine/simulation.cc', 'engine/steadiness_test.cc',
  'engine/timeline_test.cc', 'engine/turns_test.cc',
  cpp_args: engine_args,
  dependencies: [core_dep, gtest_dep],
  override_options: test_options,
)
test('analysis', analysis_test, suite: 'analysis', timeout: 120)

# It simulates days of load, so it is optimised, and the sanitizers leave it out.
devices_test = executable('devices_test',
  'engine/coverage_test.cc', 'engine/creep_test.cc', 'engine/devices_test.cc',
  'engine/saturation_test.cc', 'engine/simulation.cc',
  dependencies: [core_dep, gtest_dep],
  override_options: ['unity=on', 'unity_size=5', 'optimization=2'],
)
# In two halves, which run side by side.
foreach half : ['0', '1']
  test('devices ' + half, devices_test, suite: 'devices', timeout: 600,
    env: {'GTEST_TOTAL_SHARDS': '2', 'GTEST_SHARD_INDEX': half},
  )
endforeach

unit_test = executable('unit_test',
  'unit/rules_test.cc', 'unit/forecast_test.cc', 'unit/fuzz_seeds_test.cc',
  'unit/dimensions_test.cc', 'unit/keys_test.cc', 'unit/link_test.cc',
  'unit/cause_test.cc', 'unit/machine_test.cc', 'unit/traffic_test.cc',
  'unit/messages_test.cc', 'unit/openssl_source_test.cc', 'unit/output_file_test.cc',
  'unit/plan_test.cc', 'unit/records_test.cc', 'unit/results_file_test.cc',
  'unit/source_spec_test.cc', 'unit/supervisor_test.cc', 'unit/text_test.cc', 'unit/units_test.cc',
  'unit/verification_test.cc', 'unit/workers_test.cc',
  'fuzz/entry.cc', 'fuzz/pipe_target.cc', 'fuzz/source_target.cc', 'fuzz/units_target.cc',
  'fuzz/ttlv_target.cc', 'unit/services_test.cc',
  cpp_args: [
    '-DFUZZ_SEEDS="@0@"'.format(meson.current_source_dir() / 'fuzz/seeds'),
    '-DTEST_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
    '-DFUZZ_TARGET=FuzzUnits',  # Only so that entry.cc compiles and is linted.
  ],
  dependencies: [core_dep, gtest_dep],
  override_options: test_options,
)
test('unit', unit_test, suite: 'unit', timeout: 120)

subdir('fake_hsm')
subdir('performance')
