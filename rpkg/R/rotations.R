#' Principal components after a power transform
#'
#' Each variable gets the power that best fits the class. That reads the classes, so an error
#' estimated afterwards on the same rows is too low, unless `y` is left out.
#'
#' @inheritParams dvc_fit
#' @param y The class of each row. Without it every power is 1.
#' @param ... Must be empty.
#' @param unlabelled Further cases, without classes, for the components.
#' @param n_components At most so many; `NULL` keeps all.
#' @param power The positive powers to choose from. `TRUE` is 1/4, 1/2, 1 and 2, and `FALSE` is 1.
#' @param center,scale Whether to subtract each variable's mean, and to divide by its standard
#'   deviation.
#' @param whiten Whether to give each component unit variance.
#' @param min_nonzero Variables that are non-zero in fewer rows are ignored.
#' @param object A fitted `power_pca` or [span_rotation()].
#' @param newdata A data frame, matrix or sparse matrix.
#' @return A list of class `power_pca`, with the data frames `components` (each one's variance and
#'   share) and `powers`. `predict()` gives a data frame of the components.
#' @examples
#' fit <- power_pca(Species ~ ., iris, n_components = 2)
#' fit$powers
#' predict(fit, head(iris))
#' @export
power_pca <- function(x, y = NULL, ..., data = NULL, unlabelled = NULL, n_components = 50,
                      power = TRUE, center = TRUE, scale = TRUE, whiten = FALSE, min_nonzero = 1) {
  input <- read_call()
  fit_model("PowerPCA", input, if (!is.null(input$y)) training_labels(input$y, warn = FALSE))
}

#' Rotate to the span of the training cases
#'
#' Replaces the variables by at most one coordinate per training case, and the distance from their
#' span. Inner products and distances between any case and the training cases are unchanged.
#'
#' @inheritParams power_pca
#' @param x The predictors: a data frame, matrix or sparse matrix. Or a formula, such as `~ . - id`.
#' @return A list of class `span_rotation`, whose data frame `components` names the new columns.
#'   `predict()` gives a data frame of those.
#' @examples
#' x <- make_mixture(6, 1000, seed = 1)$x
#' predict(span_rotation(x[1:4, ]), x)
#' @export
span_rotation <- function(x, data = NULL, ...) {
  fit_model("SpanRotation", read_call(), NULL)
}

#' @rdname power_pca
#' @export
predict.dvcstat_rotation <- function(object, newdata, ...) {
  refuse_extra(...)
  scores <- ask(object, "transform", new_table(object, newdata))
  stats::setNames(as.data.frame(scores), object$components$component)
}

#' @export
augment.dvcstat_rotation <- function(x, newdata, ...) {
  with_predictions(predict(x, newdata, ...), newdata)
}

#' @export
glance.dvcstat_rotation <- function(x, ...) {
  refuse_extra(...)
  data.frame(n_variables = ask(x, "n_features_in_"), n_components = ask(x, "n_components_"))
}

component_table <- function(state) {
  table <- data.frame(component = ask(state, "get_feature_names_out"))
  if (state$type == "PowerPCA") {
    table$variance <- ask(state, "explained_variance_")
    table$share <- ask(state, "explained_variance_ratio_")
  }
  table
}

power_table <- function(state) {
  data.frame(variable = ask(state, "schema_.names"), power = ask(state, "powers_"))
}

rotation_report <- function(state) {
  names <- ask(state, "get_feature_names_out")
  sprintf("%d variables become %d: %s", ask(state, "n_features_in_"), length(names), listed(names))
}
