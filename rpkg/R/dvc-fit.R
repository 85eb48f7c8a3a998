#' Fit a Deep Variable-Block Chain
#'
#' Groups the variables into blocks, orders the blocks by how much they help to tell the classes
#' apart, and cuts the chain where more blocks stop helping. Each outer fold does its own
#' screening, blocks, order and length, so `cv_error` is the error to expect on new cases.
#'
#' @param x The predictors: a data frame, matrix or sparse matrix, in which factors and missing
#'   values are allowed. Or a formula, such as `y ~ .` or `y ~ . - id`.
#' @param y The class of each row.
#' @param ... Further options, by name: `block_threshold` and `similarity` (`"correlation"` or
#'   `"mutual_information"`) to form blocks; `order = "given"` to keep the order of `blocks`;
#'   `max_length`; `device`, such as `"cuda"`; and, for the network, `state_size`, `gate_layers`,
#'   `readout`, `epochs`, `batch_size`, `learning_rate`, `l2` and `dropout`.
#' @param data The data frame that a formula refers to.
#' @param weights A weight for each row. With a formula it may be a column of `data`, which the dot
#'   then leaves out.
#' @param groups The subject of each row; a subject's rows stay together in every fold. With a
#'   formula it may be a column of `data`, which the dot then leaves out.
#' @param blocks A list, named or not, of each block's columns: names, or positions among the
#'   predictors. Blocks must not overlap.
#' @param n_blocks,block_size Form so many blocks, or blocks of at most this size. By default the
#'   sizes are found from the data.
#' @param method `"paper"` is the published algorithm, whose cross-validation is selection-biased.
#' @param always Covariates to force in as block 0. The search looks for signal beyond them.
#' @param costs The cost of each variable or each of `blocks`, by name or in order. Blocks are then
#'   ordered by gain per cost.
#' @param scoring What chooses the length: `"auto"`, `"neg_log_loss"`, `"accuracy"`,
#'   `"balanced_accuracy"`, `"roc_auc"` or `"neg_brier_score"`.
#' @param cv The folds: their number, a fold for each row, an rsample object, or a list of
#'   `list(train, test)` with row numbers.
#' @param class_weight `"balanced"`, or a weight for each class by name. It steers the predicted
#'   class; probabilities remain risks.
#' @param keep_data Whether to keep the training columns that later steps need.
#' @param seed A whole number; it gives the same result as that `random_state` in Python. By
#'   default it is drawn from R's generator, so [set.seed()] fixes the result.
#' @param n_jobs The number of threads; all cores by default. The result does not depend on it.
#' @param verbose Whether to show progress.
#' @return A list of class `dvc_fit`, with the data frames `chain` (a row per block), `variables`
#'   (a row per column) and `oof` (out-of-fold predictions), and the numbers `length` (of selected
#'   blocks) and `cv_error`.
#' @references Zhang, Lin and Li, "Deep Variable-Block Chain with Adaptive Variable Selection".
#' @seealso [predict.dvcstat_classifier()], [dvcstat_model].
#' @examples
#' set.seed(1)
#' fit <- dvc_fit(Species ~ ., iris)
#' fit
#' fit$variables
#' @export
dvc_fit <- function(x, y, ..., data = NULL, weights = NULL, groups = NULL, blocks = NULL,
                    n_blocks = NULL, block_size = NULL, method = "auto", always = NULL,
                    costs = NULL, scoring = "auto", cv = 5, class_weight = NULL, keep_data = TRUE,
                    seed = NULL, n_jobs = NULL, verbose = interactive()) {
  input <- read_call(own = "keep_data")
  fit <- fit_model("DVCClassifier", input)
  if (keep_data) keep_training(fit, input, which(fit$variables$variable %in% fit$columns)) else fit
}

#' @rdname dvcstat_model
#' @export
glance.dvc_fit <- function(x, ...) {
  refuse_extra(...)
  data.frame(
    length = x$length, n_selected = sum(x$variables$selected), n_variables = nrow(x$variables),
    cv_error = x$cv_error
  )
}
