embed = find_program('../bench/embed.py')

# Third-party headers take most of the compiler's time, so files are compiled in
# groups, and code that is off the timed path is barely optimised.
timed_options = ['unity=on', 'unity_size=8']
untimed_options = timed_options + (get_option('optimization') in ['2', '3'] ? ['optimization=1'] : [])

# Each library names only the ones that docs/architecture.md lets it use.
libraries = {
  'base': {
    'uses': [],
    'external': absl_deps + [crypto_dep, threads_dep],
    'sources': ['clock.cc', 'files.cc', 'machine.cc', 'text.cc'],
  },
  'stats': {
    'uses': ['base'],
    'external': [boost_dep],
    'sources': ['histogram.cc', 'measurement.cc', 'summary.cc'],
  },
  'load': {
    'uses': ['stats'],
    'sources': [
      'capacity.cc', 'engine.cc', 'lane_bursts.cc', 'queue_bursts.cc', 'rate_schedule.cc',
      'recorder.cc', 'run_control.cc', 'search.cc', 'thread_pool.cc', 'user_schedule.cc',
    ],
  },
  'plan': {
    'uses': ['base'],
    'external': [p11kit_dep, toml_dep],
    'sources': [
      'case.cc', 'catalogue.cc', 'command_line.cc', 'plan.cc', 'plan_file.cc', 'setting_values.cc',
      'settings.cc', 'source_spec.cc', 'tasks.cc', 'units.cc',
    ],
  },
  'source': {
    'uses': ['plan'],
    'external': [dl_dep],
    'generated': custom_target(
      input: 'source/openssl/known_answers.txt',
      output: 'known_answers.inc',
      command: [embed, '@OUTPUT@', '@INPUT@'],
    ),
    'sources': [
      'activity.cc', 'bytes.cc', 'checked_operation.cc', 'envelope.cc', 'key_source.cc',
      'null_source.cc', 'primitive.cc', 'run_tag.cc', 'verification.cc',

      'openssl/common.cc', 'openssl/digest.cc', 'openssl/implementation.cc', 'openssl/keys.cc',
      'openssl/known_answers.cc', 'openssl/source.cc',

      'openssl/aes_gcm.cc', 'openssl/block_cipher.cc', 'openssl/ecdh.cc', 'openssl/hmac.cc',
      'openssl/keygen.cc', 'openssl/ml_kem.cc', 'openssl/random.cc', 'openssl/rsa_cipher.cc',
      'openssl/signature.cc',

      'pkcs11/attributes.cc', 'pkcs11/existing_key.cc', 'pkcs11/implementation.cc',
      'pkcs11/key_store.cc', 'pkcs11/key_types.cc', 'pkcs11/module.cc', 'pkcs11/result_key.cc',
      'pkcs11/return_codes.cc', 'pkcs11/session.cc', 'pkcs11/source.cc',
      'pkcs11/throwaway_token.cc', 'pkcs11/token.cc',

      'pkcs11/aes_gcm.cc', 'pkcs11/aes_wrap.cc', 'pkcs11/cipher.cc', 'pkcs11/ecdh.cc',
      'pkcs11/generate.cc', 'pkcs11/key_wrap.cc', 'pkcs11/lifecycle.cc', 'pkcs11/ml_kem.cc',
      'pkcs11/rsa_aes_wrap.cc', 'pkcs11/signature.cc',
    ],
  },
  'results': {
    'uses': ['plan', 'stats'],
    'external': [json_dep],
    'sources': [
      'json.cc', 'observation.cc', 'output_file.cc', 'results.cc', 'row.cc', 'summary.cc', 'table.cc',
      'warnings.cc',
    ],
  },
  'run': {
    'uses': ['load', 'results', 'source'],
    'sources': [
      'case_runner.cc', 'console.cc', 'fleet.cc', 'pin.cc', 'protocol.cc', 'ranks.cc', 'resume.cc',
      'runner.cc', 'runner_process.cc', 'series_job.cc', 'source_control.cc', 'source_set.cc',
      'staffing.cc', 'station.cc', 'supervisor.cc', 'watchdog.cc',
    ],
  },
}

project_deps = {}
foreach name, library : libraries
  dependencies = library.get('external', [])
  foreach used : library['uses']
    dependencies += project_deps[used]
  endforeach
  sources = [library.get('generated', [])]
  foreach source : library['sources']
    sources += name / source
  endforeach
  built = static_library(name, sources,
    include_directories: root_include,
    dependencies: declare_dependency(dependencies: dependencies).partial_dependency(compile_args: true, includes: true),
    override_options: name in ['plan', 'results', 'run'] ? untimed_options : timed_options,
  )
  # Whole, since nothing refers to an algorithm's file: it registers itself.
  project_deps += {
    name: declare_dependency(link_whole: built, include_directories: root_include, dependencies: dependencies),
  }
endforeach
