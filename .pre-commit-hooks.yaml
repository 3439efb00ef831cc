- id: citeprobe
  name: Check references with citeprobe
  entry: citeprobe check
  language: python
  files: '(?i)\.bib$'
  # One process, so that the services' pace is kept.
  require_serial: true
