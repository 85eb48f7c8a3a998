name: dvcstat
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The Python core
  - python=3.12
  - pytorch-cpu=2.13
  - libblas=*=*openblas
  - numpy=2.5
  - scipy=1.18
  - pandas=3.0
  - scikit-learn=1.9
  - statsmodels=0.15
  - numba=0.68
  - matplotlib-base=3.11
  - arviz-stats=1.3
  - joblib
  - threadpoolctl
  - tqdm
  # The R package
  - r-base=4.5
  - r-reticulate=1.46
  - r-rpart=4.1
  - r-ggplot2=4.0
  - r-generics
  - r-rlang
  - r-withr
  - r-matrix
  - r-pkgload
  # Tests, linters, docs and vignettes
  - pip
  - setuptools
  - pytest
  - hypothesis
  - polars
  - distributed
  - rpy2
  - ruff=0.16
  - mypy=1.20
  - r-testthat=3.3
  - r-lintr=3.3
  - r-roxygen2
  - r-knitr
  - r-rmarkdown
  - r-rpart.plot
  - r-partykit
  - r-parsnip
  - r-tune
  - r-rsample
  - r-yardstick
  - r-ranger
  - r-remotes
  - r-sda
  - r-jsonlite
