#' Predict new cases
#'
#' Columns are matched by name, so they may come in any order, and those that the model does not
#' read may be absent. Without names they are matched by position. Missing values are allowed.
#'
#' @param object,x A fitted classifier.
#' @param newdata A data frame, matrix or sparse matrix.
#' @param type `"class"` or `"prob"`. [avs_tree()] and [sequential_rule()] also give each case's
#'   `"length"` (the number of blocks that it needs) and `"cost"`, and [avs_tree()] its
#'   `"subgroup"`.
#' @param ... For [dvc_fit()], `length`: the number of blocks to use, if not the selected number.
#' @return A data frame with a row for each row of `newdata`: `.pred_class`, or `.pred_<level>` for
#'   each level, or `.length`, `.cost` or `.subgroup` (a node number). `augment()` puts them all
#'   before the columns of `newdata`.
#' @examples
#' fit <- dvc_fit(Species ~ ., iris)
#' predict(fit, iris[c(1, 51, 101), ])
#' predict(fit, iris[c(1, 51, 101), ], type = "prob")
#' augment(fit, head(iris))
#' @export
predict.dvcstat_classifier <- function(object, newdata, type = "class", ...) {
  table <- new_table(object, newdata)
  methods <- prediction_methods(object)
  values <- ask(object, methods[[one_of(type, names(methods))]], table, ...)
  columns <- switch(type,
    class = list(.pred_class = as_outcome(values, object)),
    prob = risk_columns(values, object),
    stats::setNames(list(values), paste0(".", type))
  )
  new_frame(columns, NROW(values))
}

prediction_methods <- function(object) {
  c(class = "predict", prob = "predict_proba", model_kinds[[object$type]]$predictions)
}

risk_columns <- function(risks, object) {
  columns <- lapply(match(enc2utf8(object$levels), object$classes), function(k) {
    if (is.na(k)) numeric(nrow(risks)) else risks[, k]
  })
  stats::setNames(columns, paste0(".pred_", object$levels))
}

#' @rdname predict.dvcstat_classifier
#' @export
augment.dvcstat_classifier <- function(x, newdata, ...) {
  predict_type <- function(type) predict(x, newdata, type, ...)
  with_predictions(do.call(c, lapply(names(prediction_methods(x)), predict_type)), newdata)
}

with_predictions <- function(predictions, newdata) {
  cases <- as.data.frame(if (isS4(newdata)) as.matrix(newdata) else newdata)
  columns <- c(predictions, as.list(cases)[!names(cases) %in% names(predictions)])
  structure(columns, class = "data.frame", row.names = attr(cases, "row.names"))
}
