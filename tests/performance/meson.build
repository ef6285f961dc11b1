bare_loop = executable('bare_loop', 'bare_loop.cc',
  include_directories: root_include,
  dependencies: [crypto_dep, dl_dep, p11kit_dep, threads_dep],
)

# meson test -C build --benchmark --verbose [harness|accuracy|comparisons|awkward|soak]
foreach name : ['harness', 'accuracy', 'comparisons', 'awkward', 'soak']
  benchmark(name, find_program('python3'),
    args: ['-B', files(name + '.py'), p11bench_exe, fake_hsm, bare_loop],
    timeout: 3600,
  )
endforeach
