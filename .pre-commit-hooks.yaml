- id: citeprobe
  name: Check references with citeprobe
  entry: citeprobe check
  language: python
  # pre-commit installs the repository's root. This option makes that build citeprobe-lite (packaging/backend.py).
  additional_dependencies: ['--config-settings=distribution=lite']
  files: '(?i)\.bib$'
  # The files go to one process, so that the services' pace is kept.
  require_serial: true
