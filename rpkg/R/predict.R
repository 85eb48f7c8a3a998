#' Predict new cases
#'
#' Columns are matched by name, so they may come in any order, and those that the model does not
#' read may be absent. Without names they are matched by position. Missing values are allowed.
#'
#' @param object,x A fitted classifier.
#' @param newdata A data frame, matrix or sparse matrix.
#' @param type `"class"` or `"prob"`. Adaptive models also give `"length"`, the number of blocks
#'   that each case needs, and [avs_tree()] gives `"subgroup"`.
#' @param ... For [dvc_fit()], `length`: the number of blocks to use, if not the selected number.
#' @return A data frame with a row for each row of `newdata`: `.pred_class`, or `.pred_<level>` for
#'   each level. `augment()` puts both before the columns of `newdata`.
#' @examples
#' fit <- dvc_fit(Species ~ ., iris)
#' predict(fit, iris[c(1, 51, 101), ])
#' predict(fit, iris[c(1, 51, 101), ], type = "prob")
#' augment(fit, head(iris))
#' @export
predict.dvcstat_classifier <- function(object, newdata, type = "class", ...) {
  table <- new_table(object, newdata)
  if (one_of(type, c("class", "prob")) == "class") {
    labels <- ask(object, "predict", table, ...)
    return(new_frame(list(.pred_class = as_outcome(labels, object$levels)), length(labels)))
  }
  risks <- ask(object, "predict_proba", table, ...)
  columns <- lapply(match(enc2utf8(object$levels), object$classes), function(k) {
    if (is.na(k)) numeric(nrow(risks)) else risks[, k]
  })
  new_frame(stats::setNames(columns, paste0(".pred_", object$levels)), nrow(risks))
}

#' @rdname predict.dvcstat_classifier
#' @export
augment.dvcstat_classifier <- function(x, newdata, ...) {
  predictions <- c(predict(x, newdata, "class", ...), predict(x, newdata, "prob", ...))
  with_predictions(predictions, newdata)
}

with_predictions <- function(predictions, newdata) {
  cases <- as.data.frame(if (isS4(newdata)) as.matrix(newdata) else newdata)
  columns <- c(predictions, as.list(cases)[!names(cases) %in% names(predictions)])
  structure(columns, class = "data.frame", row.names = attr(cases, "row.names"))
}
