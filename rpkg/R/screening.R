#' Test each variable for association with the class
#'
#' Neal and Zhang's three permutation tests. By default a variable's p-value is its least one times
#' its number of distinct tests, and variables are selected at a false discovery rate of 5%.
#'
#' @inheritParams dvc_fit
#' @param ... Must be empty.
#' @param groups The subject of each row. Whole subjects are permuted.
#' @param strata The batch or matched set of each row. Classes are permuted within each.
#' @param tests Some of `"rank"` (Wilcoxon or Kruskal-Wallis), `"nonzero"` (zero against non-zero)
#'   and `"runs"`, which finds relations that are not monotonic.
#' @param alpha The level for `p_adjusted`. One level for each test selects the variables that pass
#'   any test, which controls no error rate.
#' @param k Select this many variables, whatever `alpha` is.
#' @param adjust `"auto"`, `"BH"`, `"BY"`, `"holm"`, `"bonferroni"`, `"none"`, or `"maxT"` for
#'   Westfall and Young's step-down.
#' @param min_nonzero Numeric columns that are non-zero in fewer rows are not tested.
#' @param seed Seeds the permutations, where no exact p-value is available. `NULL` draws it from R's
#'   generator.
#' @return A data frame with a row per column of `x`: `variable`, `selected`, `p_value`,
#'   `p_adjusted` and, for each test, its statistic, p-values and the method that computed them.
#' @seealso [screener()] to keep the selection for new data, and [dvc_plots].
#' @examples
#' data <- make_mixture(60, 200, seed = 1)
#' result <- screen_features(data$x, data$y)
#' head(result[c("variable", "selected", "p_rank", "p_runs", "p_adjusted")])
#' plot(result)
#' @export
screen_features <- function(x, y, ..., data = NULL, groups = NULL, strata = NULL,
                            tests = c("rank", "nonzero", "runs"), alpha = 0.05, k = NULL,
                            adjust = "auto", min_nonzero = 4, seed = 0, n_jobs = NULL,
                            verbose = interactive()) {
  analyse("screen", read_call(), "dvc_screen")
}

#' Keep the variables that pass screening
#'
#' Screening reads the classes. An error estimated afterwards on the same rows is too low;
#' [dvc_fit()] screens within each fold by itself.
#'
#' @inheritParams screen_features
#' @param min_features If fewer pass, keep the next best too. The table does not mark those.
#' @param object A fitted `screener`.
#' @param newdata A data frame, matrix or sparse matrix.
#' @return A list of class `screener`, whose `table` is that of [screen_features()]. `predict()`
#'   gives a data frame of the kept columns, and [selected_variables()] their names.
#' @examples
#' data <- make_mixture(60, 200, seed = 1)
#' fit <- screener(data$x, data$y, k = 5)
#' predict(fit, head(data$x))
#' @export
screener <- function(x, y, ..., data = NULL, groups = NULL, strata = NULL,
                     tests = c("rank", "nonzero", "runs"), alpha = 0.05, k = NULL, adjust = "auto",
                     min_nonzero = 4, min_features = 1, seed = 0, n_jobs = NULL,
                     verbose = interactive()) {
  fit_model("Screener", read_call())
}

#' @rdname screener
#' @export
predict.screener <- function(object, newdata, ...) {
  refuse_extra(...)
  ask(object, "_read_new", new_table(object, newdata), as_positions(which(object$support)))
}

#' @export
glance.screener <- function(x, ...) {
  refuse_extra(...)
  data.frame(
    n_variables = nrow(x$table), n_selected = sum(x$table$selected), n_kept = sum(x$support)
  )
}

screener_report <- function(state) {
  kept <- ask(state, "support_")
  sprintf(
    "Screening keeps %d of %d variables: %s",
    sum(kept), length(kept), if (any(kept)) listed(column_names(state, which(kept))) else "none"
  )
}
