bare_loop = executable('bare_loop', 'bare_loop.cc',
  include_directories: root_include,
  dependencies: [crypto_dep, dl_dep, p11kit_dep, threads_dep],
)

# meson test -C build --benchmark --verbose [harness|accuracy|comparisons|awkward|timeline|traffic|services|soak|every-call]
foreach name : ['harness', 'accuracy', 'comparisons', 'awkward', 'timeline', 'traffic', 'services',
                'soak']
  benchmark(name, find_program('python3'),
    args: ['-B', files(name + '.py'), p11bench_exe, fake_hsm, bare_loop],
    timeout: 3600,
  )
endforeach

# What the tests sample: a fault in every call of a short run.
benchmark('every-call', find_program('python3'),
  args: ['-B', '-m', 'pytest', '-q', '-rP', '-n4', '-p', 'no:cacheprovider',
         files('../e2e/test_every_call.py')],
  env: {'P11BENCH': p11bench_exe.full_path(), 'P11BENCH_FAKE_HSM': fake_hsm.full_path(),
        'P11BENCH_EVERY_CALL': '1'},
  depends: [p11bench_exe, fake_hsm],
  timeout: 7200,
)
