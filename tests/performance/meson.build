bare_loop = executable('bare_loop', 'bare_loop.cc',
  cpp_args: ['-fno-plt'],  # As p11bench's timed code has.
  include_directories: root_include,
  dependencies: [crypto_dep, dl_dep, p11kit_dep, threads_dep],
)

# meson test -C build --benchmark --verbose [NAME]; docs/performance.md has the names.
foreach name : ['harness', 'accuracy', 'comparisons', 'gate', 'awkward', 'timeline', 'traffic',
                'services', 'soak', 'waiting']
  benchmark(name, find_program('python3'),
    args: ['-B', files(name + '.py'), p11bench_exe, fake_hsm, bare_loop],
    timeout: name == 'gate' ? 18000 : 3600,
  )
endforeach

# What the tests sample: a fault in every call of a short run, and features in random combinations.
foreach name, size : {'every-call': {'P11BENCH_EVERY_CALL': '1'},
                      'combinations': {'P11BENCH_COMBINATIONS': '2000'}}
  # Debian's own Python, which has pytest.
  benchmark(name, find_program('/usr/bin/python3', 'python3'),
    args: ['-B', '-m', 'pytest', '-q', name == 'every-call' ? '-rP' : '-rf', '-n4',
           '-p', 'no:cacheprovider', files('../e2e/test_@0@.py'.format(name.underscorify()))],
    env: size + {'P11BENCH': p11bench_exe.full_path(), 'P11BENCH_FAKE_HSM': fake_hsm.full_path()},
    depends: [p11bench_exe, fake_hsm],
    timeout: 7200,
  )
endforeach
