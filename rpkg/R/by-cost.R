#' Choose variables by what they cost and what errors cost
#'
#' Finds the subset of variables or blocks with the least expected error cost plus measurement
#' cost. The model's probabilities stand in for the classes, so the answer is only as good as its
#' calibration.
#'
#' @inheritParams dvc_fit
#' @param model A classifier from this package, or any other model's probabilities for `x`: a
#'   matrix or data frame with a column per class, or a vector of risks.
#' @param x Unlabelled cases like those to come: at least 20, and the more the better.
#' @param costs The cost of measuring each variable, or each of `blocks`: one number, or one for
#'   each, by name or in order.
#' @param error_cost The cost of any error, or a matrix with the cost of each decision (columns) for
#'   each true class (rows).
#' @param ... Must be empty.
#' @param search `"exhaustive"`, `"stepwise"`, or `"auto"` to try every subset of up to 10.
#' @return A list of class `dvc_cost_selection`: `frontier`, a data frame with a row for each subset
#'   that beats every cheaper one; `variables`, those of the best subset; and `model_error_cost`.
#' @examples
#' risks <- fitted(glm(am ~ wt + hp, binomial, mtcars))
#' choice <- select_by_cost(
#'   risks, mtcars[c("wt", "hp", "drat")],
#'   costs = c(wt = 20, hp = 5, drat = 1), error_cost = 100
#' )
#' choice
#' plot(choice)
#' @export
select_by_cost <- function(model, x, costs, error_cost, ..., blocks = NULL, search = "auto",
                           verbose = interactive()) {
  refuse_extra(...)
  x <- tidy_table(x, "x")
  if (is.numeric(model) || is.data.frame(model)) {
    model <- as_risks(model)
  } else if (inherits(model, "dvcstat_classifier")) {
    x <- with_terms(model, x)
    if (is.null(colnames(x)) && ncol(x) == ask(model, "n_features_in_")) {
      colnames(x) <- ask(model, "schema_.names")
    }
    # The outcome would otherwise pass for the best variable of all.
    if (any(colnames(x) %in% model$outcome)) {
      x <- x[, !colnames(x) %in% model$outcome, drop = FALSE]
    }
  } else {
    refuse("model must be a dvcstat classifier, or its probabilities; got ", class(model)[1], ".")
  }
  x <- with_names(x)
  options <- list(
    costs = costs, error_cost = error_cost, blocks = blocks, search = search, verbose = verbose
  )
  arguments <- c(list(model, table_record(x)), python_options(options, x))
  structure(
    call_python(NULL, "_bridge._by_cost.select_by_cost", arguments),
    class = c("dvc_cost_selection", "dvcstat_model")
  )
}

#' @export
glance.dvc_cost_selection <- function(x, ...) {
  refuse_extra(...)
  best <- x$frontier[x$frontier$selected, ]
  data.frame(best[c("n_variables", "cost", "error", "error_cost", "total_cost")], row.names = NULL)
}
