#' Measure block by block, and stop when confident
#'
#' Goes along a chain and decides once the top probability passes a threshold, which is set on the
#' outer folds. `next_block()` says what to do with cases that are only partly measured.
#'
#' @inheritParams avs_tree
#' @param x,y The chain's training rows, in their order. They are needed only after
#'   `keep_data = FALSE`.
#' @param threshold The probability to pass; `"auto"` sets it for `max_loss`.
#' @param rule A fitted `sequential_rule`.
#' @param newdata Cases in which a block is absent or wholly `NA` if it has not been measured.
#' @param undecided Whether to withhold the decision for a case that is still unsure after the last
#'   block; or the probability that it must pass there.
#' @return A list of class `sequential_rule`, with the number `threshold` and the data frames
#'   `stops` (the share of cases that stop at each length), `savings` and `frontier`.
#'
#'   `next_block()` gives a row per case: its `status` (`"decided"`, `"measure"` or
#'   `"undecided"`), the `decision` or the `next_block`, and its probabilities so far.
#' @seealso [predict.dvcstat_classifier()], [required_variables()], [dvc_plots].
#' @examples
#' set.seed(1)
#' data <- make_mixture(200, 30)
#' fit <- dvc_fit(data$x, data$y)
#' rule <- sequential_rule(fit)
#' rule
#' first_block <- subset(fit$variables, position == 1)$variable
#' next_block(rule, data$x[1:4, first_block])
#' plot(rule)
#' @export
sequential_rule <- function(fit, x = NULL, y = NULL, ..., max_loss = 0.01, threshold = "auto") {
  refuse_extra(...)
  adapt("SequentialClassifier", fit, x, y, list(max_loss = max_loss, threshold = threshold))
}

#' @rdname sequential_rule
#' @export
next_block <- function(rule, newdata, undecided = FALSE) {
  expect_model(rule, "sequential_rule")
  ask(rule, "next_block", new_table(rule, newdata), undecided = undecided)
}
