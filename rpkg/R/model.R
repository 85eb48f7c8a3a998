# Fits a Python estimator to what read_call() gave. `y` and the further arguments of its fit()
# are in their Python forms.
fit_model <- function(type, input, y = training_labels(input$y), ...) {
  options <- python_options(input$options, input$x)
  arguments <- c(list(table_record(input$x), y, ...), row_arguments(input))
  arguments$verbose <- options$verbose
  state <- call_python(estimator(type, options), "fit", arguments)
  if (identical(y$kind, "labels")) {
    input$levels <- levels(as_classes(input$y))
    input$ordered <- is.ordered(input$y)
  }
  new_model(state, input)
}

estimator <- function(type, options) {
  options$verbose <- NULL
  record("estimator", name = type, options = as_mapping(options))
}

# The R object of a model. `origin` is the input or the earlier model that it came from.
new_model <- function(state, origin) {
  kind <- model_kinds[[state$type]]
  kept <- c("named", "outcome", "blueprint", "levels", "ordered", "columns", "training")
  inherited <- Filter(Negate(is.null), unclass(origin)[intersect(kept, names(origin))])
  state <- structure(c(state, inherited), class = class(state))
  fields <- lapply(kind$fields, function(field) {
    if (is.function(field)) field(state) else ask(state, field)
  })
  unnamed <- !nzchar(rlang::names2(fields))
  names(fields)[unnamed] <- gsub("^.*[.]|_$", "", kind$fields[unnamed])
  if ("dvcstat_classifier" %in% kind$class) {
    state$classes <- class_names(state)
  }
  if (!is.null(kind$columns)) {
    positions <- unlist(lapply(kind$columns, function(path) ask(state, path)))
    state$columns <- column_names(state, sort(unique(positions)) + 1)
  }
  structure(c(fields, state), class = c(kind$class, "dvcstat_model"))
}

column_names <- function(state, positions) {
  ask(state, "schema_.names.take", as_positions(positions))
}

class_names <- function(state) {
  as.character(ask(state, "classes_"))
}

expect_model <- function(object, kinds = "dvcstat_model", name = deparse(substitute(object))) {
  if (!inherits(object, kinds)) {
    wanted <- if (missing(kinds)) "dvcstat" else paste0(kinds, "()", collapse = " or ")
    refuse(name, " must be a model from ", wanted, "; got ", class(object)[1], ".")
  }
}

# Keeps the training columns, or those at some positions, as lm() keeps its model frame.
keep_training <- function(object, input, columns = NULL) {
  x <- input$x
  if (!is.null(columns)) {
    # A matrix of no columns has no names, and would be matched by position.
    x <- x[, if (length(columns)) columns else 1, drop = FALSE]
  }
  object$training <- list(x = x, y = input$y, weights = input$rows$weights)
  object
}

#' Print, summarise and tabulate a fitted model
#'
#' A model is plain R data: it survives [saveRDS()], and these methods need no Python.
#'
#' @param x,object A fitted model.
#' @param row.names,optional Ignored.
#' @param ... Must be empty for `summary()` and `tidy()`.
#' @return `as.data.frame()` and `tidy()` give the model's main table, which is its first element.
#'   `glance()` gives its headline figures in one row. `summary()` gives the report, as text that
#'   prints.
#' @examples
#' fit <- dvc_fit(Species ~ ., iris)
#' summary(fit)
#' tidy(fit)
#' glance(fit)
#' @name dvcstat_model
NULL

#' @rdname dvcstat_model
#' @export
print.dvcstat_model <- function(x, ...) {
  print(summary(x))
  invisible(x)
}

#' @rdname dvcstat_model
#' @export
summary.dvcstat_model <- function(object, ...) {
  refuse_extra(...)
  structure(object$report, class = "dvcstat_report")
}

#' @export
print.dvcstat_report <- function(x, ...) {
  writeLines(x)
  invisible(x)
}

#' @rdname dvcstat_model
#' @export
as.data.frame.dvcstat_model <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  x[[1]]
}

#' @rdname dvcstat_model
#' @export
tidy.dvcstat_model <- function(x, ...) {
  refuse_extra(...)
  x[[1]]
}
