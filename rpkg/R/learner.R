#' Describe a model that is to be refitted
#'
#' [dvc_stability()] and [dvc_compare()] fit a model many times, so they take its description.
#'
#' @param fun A fitting function of this package, such as [dvc_fit()] or [screener()]. With
#'   [avs_tree()] or [sequential_rule()], the option `fit` is the learner of the chain.
#' @param ... Its options, by name.
#' @return An object of class `dvc_learner`.
#' @examples
#' learner(dvc_fit, block_size = 10)
#' learner(avs_tree, fit = learner(dvc_fit, block_size = 10), max_loss = 0.02)
#' @export
learner <- function(fun, ...) {
  type <- fitting_type(fun)
  if (is.null(type)) {
    refuse("fun must be a fitting function of dvcstat, such as dvc_fit.")
  }
  if (!all(nzchar(rlang::names2(list(...))))) {
    refuse(too_many)
  }
  structure(list(type = type, options = list(...)), class = "dvc_learner")
}

# The Python estimator that a function of this package fits, or NULL for any other value.
fitting_type <- function(fun) {
  for (type in names(model_kinds)) {
    if (identical(fun, get(model_kinds[[type]]$class[1]))) {
      return(type)
    }
  }
}

#' @export
print.dvc_learner <- function(x, ...) {
  options <- if (length(x$options)) paste(" with", toString(names(x$options)))
  cat("A learner for ", model_kinds[[x$type]]$class[1], "()", options, "\n", sep = "")
  invisible(x)
}

# The Python estimator for a learner, a fitting function, or the options of a fitted model.
as_estimator <- function(model, x) {
  if (inherits(model, "dvcstat_adaptive")) {
    refuse("A fitted ", class(model)[1], " is tied to its rows; describe it with learner().")
  }
  if (inherits(model, "dvcstat_model")) {
    return(model)
  }
  if (!is.null(fitting_type(model))) {
    model <- learner(model)
  }
  if (!inherits(model, "dvc_learner")) {
    refuse("Expected a model such as learner(dvc_fit); got ", class(model)[1], ".")
  }
  options <- model$options
  if (!is.null(options[["fit"]])) {
    options$estimator <- as_estimator(options[["fit"]], x)
    options$fit <- NULL
  }
  estimator(model$type, python_options(options, x))
}

is_foreign <- function(model) {
  inherits(model, "model_spec") || (is.function(model) && is.null(fitting_type(model)))
}

# A model from another R package, which Python refits by calling back.
foreign_estimator <- function(model) {
  train <- if (is.function(model)) {
    model
  } else {
    function(x, y) {
      fitted <- parsnip::fit_xy(model, x, y)
      function(newdata) predict(fitted, newdata, type = "prob")
    }
  }
  record("learner", train = reticulate::r_to_py(function(table, codes, classes, seed) {
    classes <- from_python(classes)
    y <- factor(classes[from_python(codes)], classes)
    risks <- withr::with_seed(seed, train(from_python(table), y))
    reticulate::r_to_py(function(table) {
      x <- from_python(table)
      class_risks(withr::with_seed(seed, risks(x)), classes, nrow(x))
    }, convert = TRUE)
  }, convert = TRUE))
}

# Another model's probabilities, as a matrix with a column for each of `classes` in that order.
class_risks <- function(risks, classes, n_rows) {
  risks <- as_risks(risks, classes)
  if (nrow(risks) != n_rows || !setequal(colnames(risks), classes)) {
    refuse("A model must give a row per case, with the probabilities of ", listed(classes), ".")
  }
  risks[, classes, drop = FALSE]
}

# Takes probabilities as R's models give them. One column is the risk of the second class.
as_risks <- function(risks, classes = NULL) {
  risks <- as.matrix(risks)
  if (!is.numeric(risks) || anyNA(risks) || any(risks < 0 | risks > 1)) {
    refuse("Probabilities must be numbers from 0 to 1, with none missing.")
  }
  if (ncol(risks) == 1) {
    risks <- unname(cbind(1 - risks, risks))
  }
  if (!is.null(colnames(risks))) {
    colnames(risks) <- sub("^[.]pred_", "", colnames(risks))
  } else if (ncol(risks) == length(classes)) {
    colnames(risks) <- classes
  }
  risks + 0
}
