#' The variables that a model reads
#'
#' @param object A fitted model. `required_variables()` takes one from [avs_tree()],
#'   [sequential_rule()] or [regression_tree()].
#' @param newdata A data frame, matrix or sparse matrix.
#' @return `selected_variables()` gives the names of all the variables that a prediction may read.
#'   `required_variables()` gives a logical matrix with a row per case and a column per training
#'   variable. Blanking the values that it does not mark never changes a prediction.
#' @examples
#' set.seed(1)
#' data <- make_mixture(200, 30)
#' fit <- dvc_fit(data$x, data$y)
#' selected_variables(fit)
#' rowSums(required_variables(avs_tree(fit), head(data$x)))
#' @export
selected_variables <- function(object) {
  expect_model(object, c("dvc_fit", "avs_tree", "sequential_rule", "screener", "neal_zhang"))
  ask(object, "schema_.names")[ask(object, "get_support")]
}

#' @rdname selected_variables
#' @export
required_variables <- function(object, newdata) {
  expect_model(object, c("avs_tree", "sequential_rule", "regression_tree"))
  mask <- ask(object, "required_variables", new_table(object, newdata))
  colnames(mask) <- ask(object, "schema_.names")
  mask
}

#' Score a selection of variables against the relevant ones
#'
#' @param selected,relevant Logical masks, positions from 1, or names. A mask goes with names if it
#'   has names itself. `selected` may also be a fitted model.
#' @return A one-row data frame: `precision`, `recall` and `f1`. If one set is empty each is 0, and
#'   if both are, each is 1.
#' @examples
#' selection_scores(c(1, 2, 3), c(2, 3, 4, 5))
#' selection_scores("TP53", c("TP53", "BRCA1"))
#' @export
selection_scores <- function(selected, relevant) {
  if (inherits(selected, "dvcstat_model")) {
    chosen <- selected_variables(selected)
    names <- ask(selected, "schema_.names")
    selected <- stats::setNames(names %in% chosen, names)
  }
  sets <- Map(as_variable_set, list(selected, relevant), c("selected", "relevant"))
  as.data.frame(call_python(NULL, "selection_scores", sets))
}

as_variable_set <- function(value, name) {
  value <- unlist(value)
  if (is.numeric(value) && length(value) > 2 && all(value %in% 0:1)) {
    value <- value == 1
  }
  if (is.logical(value) && !is.null(names(value))) {
    return(record("series", values = as_mapping(value)))
  }
  if (!is.numeric(value)) {
    return(if (length(value) > 1) value else as.list(unname(value)))
  }
  if (!rlang::is_integerish(value, finite = TRUE) || any(value < 1)) {
    refuse(name, " takes a mask, names, or positions from 1; got ", listed(value), ".")
  }
  as_positions(unique(value))
}
