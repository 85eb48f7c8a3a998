#' Held-out performance of a chain, with confidence intervals
#'
#' The figures come from the outer folds, so they describe the whole procedure. With `groups`, the
#' intervals count subjects and not rows.
#'
#' @param fit A chain from [dvc_fit()].
#' @param level The confidence level.
#' @param positive The class that sensitivity and calibration refer to. With two classes it is the
#'   second level by default.
#' @return A data frame with a row per `metric`: its `estimate`, `lower` and `upper`, and its value
#'   with `no_variables`. With covariates it also has their own figures, and the `difference`.
#' @seealso [dvc_plots] for ROC and calibration curves.
#' @examples
#' set.seed(1)
#' fit <- dvc_fit(Species ~ ., droplevels(iris[51:150, ]))
#' dvc_performance(fit)
#' plot(fit, "roc")
#' @export
dvc_performance <- function(fit, level = 0.95, positive = NULL) {
  expect_model(fit, "dvc_fit")
  ask(fit, "performance", level = level, positive = as_class(positive))
}

as_class <- function(label) {
  if (!is.null(label)) as.character(label)
}

#' How often each variable is selected on half of the subjects
#'
#' @inheritParams dvc_fit
#' @param model What to refit: a [learner()], a fitting function such as `dvc_fit`, or a fitted
#'   model, whose options are used.
#' @param ... Must be empty.
#' @param n_resamples The number of fits. They come in pairs of complementary halves.
#' @param level The confidence level.
#' @param n_jobs The number of Python worker processes; one by default. The result does not depend
#'   on it.
#' @return A data frame with a row per `variable`. `frequency` is the share of fits that selected
#'   it. `false_bound` bounds the expected number of false selections among the variables that are
#'   at least as frequent. `stability` and its interval are the same in every row: 0 is the
#'   agreement of random selections, and 1 is complete agreement.
#' @examples
#' data <- make_mixture(80, 100, seed = 1)
#' result <- dvc_stability(learner(screener, k = 20), data$x, data$y, n_resamples = 10, seed = 1)
#' head(result)
#' plot(result)
#' @export
dvc_stability <- function(model, x, y, ..., data = NULL, groups = NULL, n_resamples = 100,
                          level = 0.95, seed = NULL, n_jobs = NULL, verbose = interactive()) {
  input <- read_call(own = "model")
  analyse("stability", input, "dvc_stability", list(as_estimator(model, input$x)))
}

#' Compare classifiers by repeated paired cross-validation
#'
#' All models get the same folds. The intervals allow for the overlap of the training sets.
#'
#' @inheritParams dvc_stability
#' @inheritParams dvc_fit
#' @param models A named list of two or more. Each is a [learner()], a fitting function such as
#'   `dvc_fit`, a fitted model, or a model from another package: either a parsnip specification or
#'   a `function(x, y)` that returns a function from new data to class probabilities. Models from
#'   other packages run in this process, so they rule out `n_jobs`.
#' @param n_repeats For a number of folds, how often they are dealt afresh; 5 by default.
#' @param scoring One or more of `"accuracy"`, `"error"`, `"balanced_accuracy"`,
#'   `"balanced_error"`, `"auc"`, `"log_loss"` and `"brier"`.
#' @param reference The name of a model to compare each other one with, in place of all pairs.
#' @return A data frame with a row per metric and pair: the two scores, their `difference` with
#'   its interval and p-value, and which is `better`, if either is after Holm's adjustment.
#' @examples
#' logistic <- function(x, y) {
#'   fit <- glm(y ~ ., binomial, x)
#'   function(newdata) predict(fit, newdata, type = "response")
#' }
#' flowers <- droplevels(iris[51:150, ])
#' result <- dvc_compare(
#'   list(chain = dvc_fit, logistic = logistic), Species ~ Sepal.Length + Sepal.Width, flowers,
#'   n_repeats = 1, seed = 1
#' )
#' result
#' plot(result)
#' @export
dvc_compare <- function(models, x, y, ..., data = NULL, groups = NULL, cv = 5, n_repeats = NULL,
                        scoring = "accuracy", reference = NULL, level = 0.95, seed = NULL,
                        n_jobs = NULL, verbose = interactive()) {
  input <- read_call(own = "models")
  if (!rlang::is_bare_list(models) || length(models) < 2 || !rlang::is_dictionaryish(models)) {
    refuse("models must be a list of two or more models, each with a name of its own.")
  }
  if (any(vapply(models, is_foreign, NA)) && !isTRUE((n_jobs %||% 1) == 1)) {
    refuse("Models from other R packages run in this process, so leave out n_jobs.")
  }
  estimators <- lapply(models, function(model) {
    if (is_foreign(model)) foreign_estimator(model) else as_estimator(model, input$x)
  })
  analyse("compare", input, "dvc_compare", list(estimators))
}
