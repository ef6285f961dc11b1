fake_hsm = shared_module('fake_hsm',
  'aes_wrap.cc', 'backend.cc', 'call.cc', 'counts.cc', 'faults.cc', 'gcm.cc', 'keys.cc',
  'login.cc', 'mechanisms.cc', 'module.cc', 'names.cc', 'objects.cc', 'operations.cc',
  'post_quantum.cc', 'rsa_oaep.cc', 'sessions.cc', 'settings.cc', 'timing.cc', 'token_info.cc',
  'handles.cc', 'templates.cc', 'device.cc', 'key_times.cc', 'pool.cc', 'state_files.cc',
  name_prefix: '',
  include_directories: root_include,
  dependencies: [crypto_dep, threads_dep, dl_dep,
                 p11kit_dep.partial_dependency(compile_args: true, includes: true)],
  gnu_symbol_visibility: 'hidden',
  # Threads may still hang inside the module when it is unloaded.
  link_args: ['-Wl,-z,nodelete'],
  # Python loads it too, and has no sanitizer runtime.
  override_options: ['b_sanitize=none', 'optimization=1'],
)

shared_module('fake_provider', 'provider.cc',
  name_prefix: '',
  dependencies: crypto_dep,
  override_options: ['b_sanitize=none', 'optimization=1'],
)
