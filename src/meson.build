fs = import('fs')
embed = find_program('../bench/embed.py')

timed_sources = [
  'base/cause.cc', 'base/errors.cc', 'base/stop.cc', 'base/pace_log.cc', 'base/pacer.cc',
  'base/clock.cc', 'base/cpu_times.cc', 'base/files.cc', 'base/machine.cc', 'base/text.cc',
  'base/thread_pool.cc',
  'stats/histogram.cc', 'stats/intervals.cc', 'stats/measurement.cc', 'stats/statistics.cc',
  'engine/engine.cc', 'engine/lane_bursts.cc', 'engine/queue_bursts.cc', 'engine/rate_schedule.cc',
  'engine/recorder.cc', 'engine/run_control.cc', 'engine/user_schedule.cc',
  'engine/progress_meter.cc', 'engine/stop_rule.cc', 'runner/operation_pool.cc',
  'model/time_slots.cc',
  'crypto/bytes.cc', 'crypto/checked_operation.cc', 'crypto/consumer.cc', 'crypto/kept_outputs.cc',
  'crypto/primitive.cc', 'crypto/producer.cc', 'crypto/repeats.cc', 'crypto/spot_check.cc',
  'crypto/chunker.cc', 'crypto/deck.cc', 'crypto/mix.cc', 'crypto/primitive_ring.cc',
  'crypto/batch.cc', 'crypto/variant_search.cc', 'crypto/verification.cc',
  'sources/activity.cc', 'sources/descriptor.cc', 'sources/envelope.cc', 'sources/key_source.cc',
  'keys/account.cc', 'sources/spec.cc', 'sources/watched.cc',
  'sources/null/source.cc', 'sources/service/json_reply.cc',
  'sources/openssl/aes_gcm.cc', 'sources/openssl/block_cipher.cc', 'sources/openssl/common.cc',
  'sources/openssl/digest.cc', 'sources/openssl/ecdh.cc', 'sources/openssl/mac.cc',
  'sources/openssl/chunked_cipher.cc',
  'sources/openssl/implementation.cc', 'sources/openssl/keygen.cc', 'sources/openssl/keys.cc',
  'sources/openssl/known_answers.cc', 'sources/openssl/ml_kem.cc', 'sources/openssl/random.cc',
  'sources/openssl/rsa_cipher.cc', 'sources/openssl/signature.cc', 'sources/openssl/source.cc',
  'sources/pkcs11/aes_gcm.cc', 'sources/pkcs11/aes_wrap.cc', 'sources/pkcs11/attributes.cc',
  'sources/pkcs11/cipher.cc', 'sources/pkcs11/descriptors.cc', 'sources/pkcs11/ecdh.cc',
  'sources/pkcs11/existing_key.cc', 'sources/pkcs11/generate.cc',
  'sources/pkcs11/implementation.cc', 'sources/pkcs11/key_store.cc', 'sources/pkcs11/key_types.cc',
  'sources/pkcs11/key_wrap.cc', 'sources/pkcs11/lifecycle.cc', 'sources/pkcs11/ml_kem.cc',
  'sources/pkcs11/module.cc', 'sources/pkcs11/result_key.cc', 'sources/pkcs11/return_codes.cc',
  'sources/pkcs11/rsa_aes_wrap.cc', 'sources/pkcs11/session.cc', 'sources/pkcs11/signature.cc',
  'sources/pkcs11/source.cc', 'sources/pkcs11/throwaway_token.cc', 'sources/pkcs11/token.cc',
  'sources/pkcs11/census.cc', 'sources/pkcs11/key_template.cc', 'sources/pkcs11/marks.cc',
  'sources/pkcs11/owned_object.cc', 'sources/pkcs11/listing.cc', 'sources/pkcs11/template_forms.cc',
  'sources/pkcs11/multi_part.cc',
]
untimed_sources = [
  'base/json.cc',
  'model/catalogue.cc', 'model/results.cc', 'model/task.cc', 'model/timeline.cc',
  'model/parts.cc', 'model/trend.cc', 'model/units.cc',
  'config/command_line.cc', 'config/filter.cc', 'config/plan.cc', 'config/plan_file.cc',
  'config/mix.cc', 'config/profile.cc', 'config/settings.cc', 'config/tasks.cc', 'config/values.cc',
  'schedule/agenda.cc', 'schedule/attempts.cc', 'schedule/pace.cc',
  'schedule/forecast.cc', 'schedule/guide.cc', 'schedule/knee.cc',
  'schedule/limit_search_answer.cc', 'schedule/limit_search_timing.cc',
  'schedule/limit_search.cc',
  'schedule/cross_checks.cc', 'schedule/precision.cc',
  'schedule/records.cc', 'run/resume.cc', 'schedule/saturation.cc',
  'schedule/sweep_progress.cc', 'schedule/turn_log.cc', 'schedule/turns.cc',
  'keys/leftovers.cc', 'keys/marks.cc', 'keys/removal.cc',
  'schedule/step_ladder.cc', 'schedule/timeline_log.cc',
  'sources/pkcs11/key_ring.cc', 'sources/pkcs11/short_lived.cc', 'sources/pkcs11/stored_keys.cc',
  'sources/pkcs11/visitor.cc',
  'output/console.cc', 'output/output_file.cc', 'output/results_file.cc',
  'output/live_file.cc',
 
  'runner/case_runner.cc', 'runner/messages.cc', 'runner/runner.cc', 'runner/watchdog.cc',
  'runner/request_facts.cc', 'runner/shared_state.cc', 'runner/workers.cc',
  'link/binding.cc', 'link/credentials.cc', 'link/local_link.cc', 'link/mpi_link.cc',
  'link/ranks.cc', 'link/runner_connection.cc', 'link/runner_group.cc', 'link/shares.cc',
  'run/closing.cc', 'run/followed_runner.cc', 'run/joint_trial.cc', 'run/loss_count.cc',
  'run/many_keys.cc', 'run/oaep_hash.cc', 'run/preparer.cc', 'run/results_keeper.cc',
  'run/sizing.cc', 'run/sources.cc', 'run/supervised_source.cc', 'run/supervisor.cc',
  'run/time_budget.cc', 'run/time_left.cc', 'run/timeline_watch.cc', 'run/token_watch.cc', 'run/trial_lines.cc',
]

judging_sources = {
  'judge': [
    'bottlenecks', 'capacity', 'changes', 'client', 'conditions', 'creep', 'curves', 'diagnosis',
    'excuses', 'gate',
    'gate_findings', 'judge', 'ladder', 'level_changes', 'limits', 'merge', 'metrics', 'outages',
    'outcomes', 'overdue', 'partial_outages', 'peaks', 'ratios', 'saturation', 'setups',
    'steadiness', 'trends'],
  'output/json': [
    'findings', 'gate', 'migration', 'reader', 'record', 'results'],
  'output/text': [
    'alerts', 'answers', 'bottleneck_answers', 'bottlenecks', 'capacity', 'capacity_answers',
    'differences', 'gate', 'gate_conditions', 'gate_junit', 'gate_markdown', 'gate_text', 'labels',
    'live', 'numbers', 'outage_answers', 'peak_answers', 'profile',
    'row_warnings', 'saturation', 'speed_answers', 'study',
    'summary', 'table', 'timeline', 'trends', 'trust', 'warnings', 'words'],
}

# By folder of sources/.
service_sources = {
  'service': ['connection', 'endpoint', 'fault', 'http', 'key_maker',
              'primitive', 'source', 'tls'],
  'kmip': ['connection', 'key_search', 'key_work', 'message', 'objects', 'primitives', 'source',
           'stream', 'ttlv'],
  'transit': ['primitives', 'source'],
  'xks': ['source'],
  'kacls': ['source'],
}

known_answers = custom_target(
  input: 'sources/openssl/known_answers.txt',
  output: 'known_answers.inc',
  command: [embed, '@OUTPUT@', '@INPUT@'],
)
external_deps = absl_deps + [
  boost_dep, cli11_dep, crypto_dep, dl_dep, json_dep, p11kit_dep, re2_dep, ssl_dep, threads_dep,
  toml_dep,
]
header_deps = declare_dependency(dependencies: external_deps).partial_dependency(compile_args: true, includes: true)

# Optimising takes most of the compiler's time, so code that is off the timed path gets little.
untimed_options = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []

# A sanitizer makes every use of a header costly, so its test builds compile each of these folders in
# one piece. The tests take single objects from the others.
joined_folders = get_option('b_sanitize') == 'none' or not get_option('tests') ? [] : [
  'config', 'crypto', 'link', 'output', 'run', 'sources', 'sources/openssl', 'sources/pkcs11',
]
folder_libraries = []
foreach folder : joined_folders
  joined = []
  foreach source : timed_sources + untimed_sources
    joined += fs.parent(source) == folder ? [source] : []
  endforeach
  folder_libraries += static_library(folder.underscorify(), joined, known_answers,
    include_directories: root_include,
    dependencies: header_deps,
    override_options: ['unity=on', 'unity_size=100'],
  )
endforeach
timed_apart = []
foreach source : timed_sources
  timed_apart += fs.parent(source) in joined_folders ? [] : [source]
endforeach
untimed_apart = []
foreach source : untimed_sources
  untimed_apart += fs.parent(source) in joined_folders ? [] : [source]
endforeach

untimed = static_library('untimed', untimed_apart,
  include_directories: root_include,
  dependencies: header_deps,
  cpp_pch: 'pch/third_party.h',
  override_options: untimed_options,
)
timed = static_library('timed', timed_apart, known_answers,
  # Saves a jump in each call to OpenSSL, which its shortest requests notice.
  cpp_args: ['-fno-plt'],
  include_directories: root_include,
  dependencies: header_deps,
  cpp_pch: 'pch/third_party.h',
)
# A request to a service takes so long that this needs little optimising. It is compiled in one
# piece, as its files spend most of their time on the same headers.
service_files = []
foreach folder, names : service_sources
  foreach name : names
    service_files += 'sources' / folder / name + '.cc'
  endforeach
endforeach
services = static_library('services', service_files,
  include_directories: root_include,
  dependencies: header_deps,
  override_options: untimed_options + ['unity=on', 'unity_size=100'],
)
# So are these folders. `summary` and `compare` spend their time in them.
judging = {}
foreach folder, names : judging_sources
  own = []
  foreach name : names
    own += folder / name + '.cc'
  endforeach
  judging += {folder: static_library(folder.underscorify(), own,
    include_directories: root_include,
    dependencies: header_deps,
    override_options: untimed_options + ['unity=on', 'unity_size=12'],
  )}
  folder_libraries += judging[folder]
endforeach

# Apart, so that no other file's flags depend on libcurl.
transfer = static_library('transfer',
  curl_dep.found() ? 'sources/service/curl_transfer.cc' : 'sources/service/no_transfer.cc',
  include_directories: root_include,
  dependencies: [header_deps, curl_dep],
)
core_dep = declare_dependency(link_with: [untimed, timed, services, transfer] + folder_libraries,
  include_directories: root_include,
  dependencies: external_deps,
)
