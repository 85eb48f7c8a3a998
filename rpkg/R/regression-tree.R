#' Grow a regression tree
#'
#' Gives the answers of `rpart(method = "anova")`, with its control names and defaults. After the
#' same [set.seed()] the cross-validation folds are the same too.
#'
#' @inheritParams dvc_fit
#' @param y A number for each row. Rows that lack it, or lack every predictor, are dropped.
#' @param ... Further controls, by name: `maxcompete`, `maxsurrogate`, `usesurrogate` and
#'   `surrogatestyle`, as in [rpart::rpart.control()].
#' @param minsplit,minbucket The fewest rows in a node that is split, and on either side of a
#'   split. Each is derived from the other; with neither they are 20 and 7.
#' @param cp A split is kept only if it removes more than this fraction of the root's deviance.
#'   `prune()` also takes `"min"` for the least `xerror`, or `"1se"` for the smallest tree within
#'   one standard error of that.
#' @param maxdepth The greatest depth; the root has depth 0.
#' @param cost A positive number for each variable, by name or in order. A split's improvement is
#'   divided by it.
#' @param xval The number of cross-validation folds (0 for none), or a fold for each row.
#' @param object,tree A fitted tree.
#' @param newdata A data frame, matrix or sparse matrix.
#' @param type `"numeric"` for the mean of each case's node, or `"node"` for its number.
#' @return A list of class `regression_tree`, with the data frames `rules` (each leaf's condition,
#'   as R code), `frame`, `splits` and `cptable`, and the vector `variable_importance`.
#'   `predict()` gives a data frame with `.pred` or `.node`, and `prune()` a smaller tree.
#' @examples
#' set.seed(1)
#' tree <- regression_tree(Ozone ~ ., airquality)
#' tree
#' tree$cptable
#' prune(tree, "1se")$rules
#' predict(tree, head(airquality))
#' @export
regression_tree <- function(x, y, ..., data = NULL, weights = NULL, minsplit = NULL,
                            minbucket = NULL, cp = 0.01, maxdepth = 30, xval = 10, cost = NULL,
                            keep_data = TRUE, n_jobs = NULL, verbose = interactive()) {
  input <- read_call(own = c("keep_data", "cost"))
  if (!is.numeric(input$y) && !is.logical(input$y)) {
    refuse("y must hold numbers, since this is a regression tree; got ", class(input$y)[1], ".")
  }
  input$options$xval <- tree_folds(xval, input)
  tree <- fit_model("RegressionTree", input, as_column(input$y), cost = read_cost(cost))
  if (keep_data) keep_training(tree, input) else tree
}

read_cost <- function(cost) {
  if (!is.null(cost)) as.list(read_named(cost, name = "cost"))
}

# Folds are drawn in R, and as rpart draws them, so that one seed gives both the same `xerror`.
tree_folds <- function(xval, input) {
  if (length(xval) > 1) {
    return(as_column(xval))
  }
  if (!rlang::is_scalar_integerish(xval, TRUE) || xval < 2) {
    return(xval)
  }
  used <- !is.na(input$y)
  if (anyNA(input$x)) {
    row_sums <- if (isS4(input$x)) Matrix::rowSums else rowSums
    used <- used & row_sums(is.na(input$x)) < ncol(input$x)
  }
  folds <- rep_len(seq_len(min(xval, sum(used) + 1)), sum(used))
  as_column(replace(rep(1L, length(used)), used, folds[sample.int(sum(used))]))
}

#' @rdname regression_tree
#' @export
predict.regression_tree <- function(object, newdata, type = "numeric", ...) {
  refuse_extra(...)
  table <- new_table(object, newdata)
  switch(one_of(type, c("numeric", "node")),
    numeric = data.frame(.pred = ask(object, "predict", table)),
    node = data.frame(.node = ask(object, "apply", table))
  )
}

#' @rdname regression_tree
#' @export
prune.regression_tree <- function(tree, cp, ...) {
  refuse_extra(...)
  new_model(ask(tree, "prune", cp), tree)
}

#' @export
summary.regression_tree <- function(object, ...) {
  report <- NextMethod()
  report[] <- paste0(ask(object, "format_cptable"), "\n\n", report)
  report
}

#' @export
print.regression_tree <- function(x, ...) {
  writeLines(x$report)
  invisible(x)
}

#' @export
plot.regression_tree <- function(x, margin = 0.1, ...) {
  tree <- as_rpart(x)
  plot(tree, margin = margin, ...)
  graphics::text(tree, use.n = TRUE)
  invisible(x)
}

#' @export
augment.regression_tree <- function(x, newdata, ...) {
  with_predictions(c(predict(x, newdata, ...), predict(x, newdata, "node")), newdata)
}

#' @export
glance.regression_tree <- function(x, ...) {
  refuse_extra(...)
  data.frame(n = x$frame$n[1], x$cptable[nrow(x$cptable), ], row.names = NULL)
}
