# Reads the arguments of the function that calls it, so that every fitting function takes the
# same data in the same ways.
#
# The result has `x` (with a name for every column), `y`, `rows` (those of weights, groups and
# strata that were given), `blueprint`, `unlabelled`, and `options`: all the rest but `own`.
read_call <- function(own = character(), env = parent.frame()) {
  formal <- names(formals(rlang::frame_fn(env)))
  per_row <- intersect(c("weights", "groups", "strata"), formal)
  value_of <- function(name) {
    if (name %in% formal && !eval(call("missing", as.name(name)), env)) get(name, env)
  }
  options <- read_dots(env)
  if ("keep_data" %in% formal && !rlang::is_bool(env$keep_data)) {
    refuse("keep_data must be TRUE or FALSE; got ", listed(env$keep_data), ".")
  }
  x <- value_of("x") %||% options[["formula"]] %||% refuse("x is needed: a table or a formula.")
  options[["formula"]] <- NULL
  rows <- lapply(per_row, function(name) eval(rlang::expr(rlang::enquo(!!as.name(name))), env))
  input <- read_data(x, value_of("y"), value_of("data"), stats::setNames(rows, per_row))
  unlabelled <- value_of("unlabelled")
  input$unlabelled <- if (!is.null(unlabelled)) new_table(input, unlabelled, "unlabelled")
  rest <- setdiff(formal, c("x", "y", "...", "data", "unlabelled", per_row, own))
  input$options <- c(mget(rest, env), options)
  input
}

# Arguments that habit from Python or from lm() may bring, and what to do in their place.
misnomers <- c(
  sample_weight = "In R it is called weights.", X_unlabelled = "In R it is called unlabelled.",
  subset = "Select the rows first.", na.action = "Missing predictors need no action."
)

read_dots <- function(env) {
  for (name in intersect(eval(quote(...names()), env), names(misnomers))) {
    refuse("Unknown argument ", listed(name), ". ", misnomers[[name]])
  }
  options <- eval(quote(list(...)), env)
  if (!all(nzchar(rlang::names2(options)))) {
    refuse(too_many)
  }
  options
}

read_data <- function(x, y, data, rows = list()) {
  if (inherits(y, "formula")) {
    return(read_data(y, x, data, rows))
  }
  if (inherits(x, "formula")) {
    if (!is.null(y) && !is.null(data)) {
      refuse("With a formula, give data but not y.")
    }
    data <- data %||% y
    rows <- read_rows(rows, if (is.data.frame(data)) data)
    input <- read_formula(x, data, rows$columns)
  } else {
    if (!is.null(data)) {
      refuse("data goes with a formula, such as y ~ ., in place of x and y.")
    }
    rows <- read_rows(rows, NULL)
    input <- list(x = x, y = y)
  }
  x <- tidy_table(input$x, "x")
  y <- if (!is.null(input$y)) one_per_row(input$y, "y")
  if (!nrow(x)) {
    refuse("x has no rows.")
  }
  if (!is.null(y) && length(y) != nrow(x)) {
    refuse("y needs a value for each of the ", nrow(x), " rows of x, but has ", length(y), ".")
  }
  list(
    x = with_names(x), y = y, rows = rows$values,
    named = !all(colnames(x) %in% c("", NA)), outcome = input$outcome, blueprint = input$blueprint
  )
}

# A column without a name is called V and its position, as in as.data.frame().
with_names <- function(x) {
  names <- colnames(x) %||% character(ncol(x))
  blank <- which(is.na(names) | !nzchar(names))
  if (length(blank)) {
    colnames(x) <- replace(names, blank, paste0("V", blank))
  }
  x
}

# Weights, groups and strata: each is a vector, or with a formula a column of `data`.
read_rows <- function(quosures, data) {
  columns <- character()
  values <- Map(function(quosure, name) {
    used <- intersect(all.vars(quosure), names(data))
    value <- rlang::eval_tidy(quosure, as.list(data)[used])
    if (rlang::is_string(value) && value %in% names(data)) {
      used <- value
      value <- data[[value]]
    } else if (name == "weights" && !is_column(quosure)) {
      # In weights = 1 / age, age is still a predictor.
      used <- NULL
    }
    columns <<- c(columns, used)
    if (!is.null(value)) one_per_row(value, name)
  }, quosures, names(quosures))
  list(values = Filter(Negate(is.null), values), columns = columns)
}

is_column <- function(quosure) {
  rlang::quo_is_symbol(quosure) || rlang::quo_is_call(quosure, "$")
}

one_per_row <- function(values, name) {
  if (length(dim(values)) == 2 && ncol(values) == 1) {
    values <- values[, 1, drop = TRUE]
  }
  if (length(dim(values)) > 1 || !is.atomic(values)) {
    refuse(name, " must be a vector with one value per row; got ", class(values)[1], ".")
  }
  values
}

# New cases in the form of a model's training table.
new_table <- function(object, newdata, name = "newdata") {
  if (missing(newdata) || is.null(newdata)) {
    refuse(name, " is needed: the cases to predict.")
  }
  x <- with_terms(object, tidy_table(without_unread(object, newdata), name))
  # After training without names, other names than our own V1, V2, ... mean nothing.
  by_name <- !is.null(colnames(x)) && (object$named || all(grepl("^V[0-9]+$", colnames(x))))
  if (by_name) table_record(with_names(x)) else table_record(x, names = NULL)
}

# Converting thousands of columns takes longer than a prediction, so those never read stay in R.
without_unread <- function(object, x) {
  read <- object$columns
  wanted <- which(colnames(x) %in% read)
  complete <- length(dim(x)) == 2 && length(read) && all(read %in% colnames(x)[wanted])
  if (!complete || !is.null(object$blueprint)) {
    x
  } else if (is.data.frame(x)) {
    new_frame(.subset(x, wanted), nrow(x))
  } else {
    x[, wanted, drop = FALSE]
  }
}

with_terms <- function(object, x) {
  if (is.null(object$blueprint)) x else flatten(apply_blueprint(object$blueprint, x))
}

# The per-row arguments of Python's fit(), under its names.
row_arguments <- function(input) {
  rows <- lapply(input$rows, as_column)
  names(rows)[names(rows) == "weights"] <- "sample_weight"
  c(rows, if (!is.null(input$unlabelled)) list(X_unlabelled = input$unlabelled))
}

training_labels <- function(y, warn = TRUE) {
  if (is.null(y)) {
    refuse("y is needed: the class of each row.")
  }
  counts <- table(as_classes(y))
  if (warn && sum(counts > 0) > 1 && any(counts == 0)) {
    caution(
      "The level ", listed(names(counts)[counts == 0]), " of y has no rows, so its probability ",
      "is always 0. Use droplevels() to remove it."
    )
  }
  as_labels(y)
}
