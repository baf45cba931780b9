backends:
  ripgrep: {}
  make: {}
