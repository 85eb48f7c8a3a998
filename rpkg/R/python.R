# What this R process holds of Python: the bridge module, and recently used models.
the <- new.env(parent = emptyenv())

# Each dependency's requirement, under the name by which Python imports it.
requirements <- c(
  arviz_stats = "arviz-stats>=0.6", joblib = "joblib>=1.4", matplotlib = "matplotlib>=3.8",
  numba = "numba>=0.61", numpy = "numpy>=2.0", pandas = "pandas>=2.2",
  sklearn = "scikit-learn>=1.6", scipy = "scipy>=1.15", statsmodels = "statsmodels>=0.14.4",
  threadpoolctl = "threadpoolctl>=3.5", torch = "torch>=2.4", tqdm = "tqdm>=4.66"
)
least_python <- "3.11"

.onLoad <- function(libname, pkgname) {
  the$pid <- Sys.getpid()
  reticulate::py_require(unname(requirements), python_version = paste0(">=", least_python))
  prefer_own_python()
  # A worker that gets a parsnip model needs the engine, whichever package it loads first.
  if (isNamespaceLoaded("parsnip")) {
    register_engine()
  } else {
    setHook(packageEvent("parsnip", "onLoad"), register_engine)
  }
}

# An R from conda must use the Python beside it: reticulate would download another, whose native
# libraries clash with this R's. Any choice by the user still comes first.
prefer_own_python <- function() {
  prefix <- dirname(dirname(R.home()))
  has_torch <- length(Sys.glob(file.path(prefix, "conda-meta", "pytorch-[0-9]*"))) > 0
  if (has_torch && !nzchar(Sys.getenv("RETICULATE_PYTHON_FALLBACK"))) {
    Sys.setenv(RETICULATE_PYTHON_FALLBACK = file.path(prefix, "bin", "python"))
  }
}

#' Report which Python is in use and what it lacks
#'
#' The package bundles its Python core, and starts Python on first use. To choose an interpreter,
#' set the environment variable `RETICULATE_PYTHON` before then. If none is chosen, an R from a
#' conda environment with torch uses that environment's Python. Otherwise reticulate builds an
#' environment with the packages listed here.
#'
#' @return A data frame with a row for Python and for each package: `package`, `required`,
#'   `installed` and `ok`. Printing it also shows the interpreter and how to mend it.
#' @examples
#' dvc_setup()
#' @export
dvc_setup <- function() {
  config <- reticulate::py_config()
  metadata <- reticulate::import("importlib.metadata")
  packages <- sub(">=.*", "", unname(requirements))
  installed <- vapply(packages, function(package) {
    tryCatch(metadata$version(package), error = function(error) NA_character_)
  }, "", USE.NAMES = FALSE)
  status <- data.frame(
    package = c("python", packages),
    required = c(least_python, sub(".*>=", "", unname(requirements))),
    installed = c(reticulate::import("platform")$python_version(), installed)
  )
  release <- numeric_version(sub("^([0-9.]*[0-9]).*", "\\1", status$installed), strict = FALSE)
  status$ok <- !is.na(release) & release >= status$required
  structure(status, python = config$python, class = c("dvc_setup", "data.frame"))
}

#' @export
print.dvc_setup <- function(x, ...) {
  cat("Python: ", attr(x, "python"), "\n\n", sep = "")
  print.data.frame(x, row.names = FALSE)
  cat("\n", setup_advice(x), "\n", sep = "")
  invisible(x)
}

setup_advice <- function(status) {
  lacking <- status[!status$ok, ]
  if (!nrow(lacking)) {
    return("Nothing is missing.")
  }
  if ("python" %in% lacking$package) {
    return(paste0("Set RETICULATE_PYTHON to Python ", least_python, " or later, and restart R."))
  }
  paste0(
    "Missing or too old: ", toString(lacking$package), ". Run this in a terminal, and restart R:\n",
    shQuote(attr(status, "python")), " -m pip install ",
    paste0("\"", lacking$package, ">=", lacking$required, "\"", collapse = " ")
  )
}

bridge <- function() {
  if (is.null(the$bridge)) {
    the$bridge <- import_bridge()
    reg.finalizer(the, function(env) env$bridge$stop_workers(), onexit = TRUE)
  }
  if (the$pid != Sys.getpid()) {
    the$pid <- Sys.getpid()
    the$bridge$enter_fork()
  }
  the$bridge
}

import_bridge <- function() {
  folder <- system.file("python", package = "dvcstat")
  if (!file.exists(file.path(folder, "dvcstat", "__init__.py"))) {
    refuse(
      "This copy of dvcstat lacks its Python core, as happens when it is installed from a ",
      "checkout without symbolic links. Install the source tarball, or clone again with ",
      "`git clone -c core.symlinks=true`."
    )
  }
  # The folder stays on the path because joblib's worker processes import the core from there.
  reticulate::import("sys", convert = FALSE)$path$insert(0L, folder)
  tryCatch(reticulate::import("dvcstat._bridge", convert = FALSE), error = function(error) {
    refuse_import(conditionMessage(error))
  })
}

refuse_import <- function(reason) {
  status <- dvc_setup()
  refuse(
    "dvcstat cannot run in ", attr(status, "python"), ".\n",
    if (all(status$ok)) reason else setup_advice(status)
  )
}
