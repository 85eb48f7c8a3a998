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
                            adjust = "auto", min_nonzero = 4, seed = NULL, n_jobs = NULL,
                            verbose = interactive()) {
  analyse("screen", read_call(), "dvc_screen")
}
