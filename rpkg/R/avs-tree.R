#' Find the subgroups that need only part of a chain
#'
#' A case's nu-number is the least length from which the chain classifies it correctly and clearly.
#' A regression tree of nu finds the subgroups, and each leaf gets as many blocks as it needs.
#'
#' @param fit A chain from [dvc_fit()]. It is not refitted, and its weights and groups carry over.
#' @param x,y The chain's training rows, in their order. They are needed only after
#'   `keep_data = FALSE`. For `compare_subgroups()`, test cases and their classes.
#' @param ... Must be empty.
#' @param coverage The paper's alpha: a leaf's length is the least that settles this share of its
#'   cases. `"auto"` sets the lengths for `max_loss`, or is 0.9 for `method = "paper"`.
#' @param max_loss The held-out accuracy that may be given up. It is a target, not a guarantee:
#'   `savings` has the loss with its upper confidence bound.
#' @param epsilon The lead over the runner-up class that settles a case.
#' @param cp How the tree is pruned: `"1se"` or `"min"` by cross-validation, or a complexity.
#' @param seed For the tree's folds, which by default follow the chain's seed.
#' @param tree A fitted `avs_tree`.
#' @return A list of class `avs_tree`, with the data frames `subgroups` (a row per leaf, whose
#'   `rule` is R code), `savings` (one row), `frontier` (error against cost), `frame`, `splits` and
#'   `cptable`, and the vectors `nu` and `variable_importance`. The accuracies in `subgroups` are
#'   descriptive, since the same rows chose the leaves; `compare_subgroups()` gives that table for
#'   test cases. `prune()` gives a smaller tree.
#' @seealso [predict.dvcstat_classifier()], [required_variables()], [as_rpart()], [dvc_plots].
#' @examples
#' set.seed(1)
#' train <- make_mixture(200, 30)
#' tree <- avs_tree(dvc_fit(train$x, train$y))
#' tree
#' test <- make_mixture(100, 30)
#' head(predict(tree, test$x, type = "subgroup"))
#' compare_subgroups(tree, test$x, test$y)
#' prune(tree, cp = 1)$subgroups
#' @export
avs_tree <- function(fit, x = NULL, y = NULL, ..., coverage = "auto", max_loss = 0.01,
                     epsilon = NULL, cp = "1se", seed = NULL) {
  refuse_extra(...)
  adapt("AVSClassifier", fit, x, y, list(
    coverage = coverage, max_loss = max_loss, epsilon = epsilon, cp = cp, random_state = seed
  ))
}

# Fits an adaptive estimator on a chain's training rows.
adapt <- function(type, fit, x, y, options) {
  expect_model(fit, "dvc_fit")
  y <- y %||% fit$training$y %||% refuse_unkept("x and y")
  options$estimator <- record("frozen", model = live_model(fit))
  arguments <- list(training_table(fit, x), as_labels(one_per_row(y, "y")))
  new_model(call_python(estimator(type, options), "fit", arguments), fit)
}

training_table <- function(fit, x) {
  if (is.null(x)) as_table(fit$training$x %||% refuse_unkept("x")) else new_table(fit, x, "x")
}

refuse_unkept <- function(what) {
  refuse("The chain does not hold its training data (keep_data = FALSE), so pass ", what, ".")
}

#' @rdname avs_tree
#' @export
prune.avs_tree <- function(tree, cp, ...) {
  refuse_extra(...)
  new_model(ask(tree, "prune", cp), tree)
}

#' @rdname avs_tree
#' @export
compare_subgroups <- function(tree, x, y) {
  expect_model(tree, "avs_tree")
  labels <- as_column(as.character(one_per_row(y, "y")))
  call_python(tree, "compare_subgroups", list(new_table(tree, x, "x"), labels))
}

#' @export
glance.dvcstat_adaptive <- function(x, ...) {
  refuse_extra(...)
  x$savings
}
