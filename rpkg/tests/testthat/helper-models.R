# Data and fits that several files share. Each is made when first used.
delayedAssign("mixture", make_mixture(200, 30, seed = 1))
delayedAssign("mixture_fit", dvc_fit(mixture$x, mixture$y, seed = 1))
delayedAssign("mixture_tree", avs_tree(mixture_fit))

# A clinical table: odd names, every kind of column, missing values, and unsorted levels.
make_patients <- function(n = 80) {
  withr::local_seed(1)
  status <- factor(rep(c("control", "case"), length.out = n), c("control", "case"))
  ill <- status == "case"
  data.frame(
    "HLA-A" = stats::rnorm(n, 3 * ill), "0_x" = stats::rnorm(n), "a;b" = stats::rexp(n),
    visits = replace(stats::rpois(n, 2 + 4 * ill), 1:3, NA),
    smoker = replace(stats::runif(n) < 0.1 + 0.8 * ill, 4:6, NA),
    site = sample(c("north", "south", NA), n, TRUE),
    stage = ordered(1 + ill + stats::rbinom(n, 1, 0.3), 1:3, c("low", "mid", "high")),
    status = status,
    check.names = FALSE
  )
}
patients <- make_patients()
delayedAssign("patient_fit", dvc_fit(status ~ ., patients, blocks = list(1:3, 4:7), seed = 1))

expect_refusal <- function(object, text) {
  testthat::expect_error({{ object }}, text, fixed = TRUE, class = "dvcstat_error")
}

# Runs Python code as its users would, and gives the variable `result`.
run_python <- function(code, ...) {
  bridge()
  scope <- reticulate::dict(..., convert = FALSE)
  reticulate::import_builtins(convert = FALSE)$exec(paste(code, collapse = "\n"), scope)
  reticulate::py_to_r(scope[["result"]])
}

# What another process evaluates to load the copy of the package that is under test.
loading_call <- function() {
  if (pkgload::is_dev_package("dvcstat")) {
    bquote(pkgload::load_all(.(getNamespaceInfo("dvcstat", "path")), helpers = FALSE, quiet = TRUE))
  } else {
    quote(library(dvcstat))
  }
}

# The regression tree passes the same door as every model, and is the quickest to fit.
probe <- function(x, y = seq_len(NROW(x))) {
  regression_tree(x, y, xval = 0, minsplit = 2)
}
