# libtorch, kept apart because its headers would shadow wick's and it brings MKL's BLAS symbols.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
