# Options in the forms that Python takes. `x` is the table of predictors that they refer to.
python_options <- function(options, x = NULL) {
  if ("seed" %in% names(options)) {
    options$random_state <- options[["seed"]] %||% options[["random_state"]] %||% draw_seed()
    options$seed <- NULL
  }
  for (name in intersect(names(options), names(option_readers))) {
    if (!is.null(options[[name]])) {
      options[[name]] <- option_readers[[name]](options[[name]], x, name)
    }
  }
  options
}

draw_seed <- function() {
  sample.int(.Machine$integer.max, 1)
}

# Columns cross by name, so Python never sees an index that counts from 1.
read_columns <- function(value, x, name) {
  columns <- colnames(x)
  if (is.logical(value) && length(value) == length(columns) && !anyNA(value)) {
    value <- which(value)
  }
  if (is.numeric(value) && all(value %in% seq_along(columns))) {
    value <- columns[value]
  }
  if (!is.character(value) && !is.factor(value)) {
    wrong <- if (is.numeric(value)) setdiff(value, seq_along(columns)) else value
    refuse(
      name, " takes column names, or positions from 1 to ", length(columns), "; got ",
      listed(wrong), "."
    )
  }
  as_strings(value)
}

read_blocks <- function(value, x, name) {
  if (!is.list(value)) {
    refuse(
      "blocks must be a list with the columns of each block. From a block label per column, ",
      "make it with split(colnames(x), labels)."
    )
  }
  if (!is.null(names(value)) && (anyDuplicated(names(value)) || !all(nzchar(names(value))))) {
    refuse("blocks must have a different name for each block, or no names.")
  }
  lapply(value, function(block) read_columns(unlist(block) %||% character(), x, name))
}

read_named <- function(value, x, name) {
  if (anyDuplicated(names(value))) {
    refuse(name, " repeats ", listed(unique(names(value)[duplicated(names(value))])), ".")
  }
  if (is.null(names(value))) value else as.list(value)
}

# A fold count, a fold for each row, an rsample object, or a list of list(train, test).
read_folds <- function(value, x, name) {
  if (inherits(value, "rset")) {
    if (nrow(value$splits[[1]]$data) != nrow(x)) {
      refuse("cv was made from ", nrow(value$splits[[1]]$data), " rows, but x has ", nrow(x), ".")
    }
    value <- lapply(value$splits, function(split) {
      list(as.integer(split, data = "analysis"), as.integer(split, data = "assessment"))
    })
  }
  if (is.atomic(value) && length(value) == 1) {
    return(value)
  }
  if (is.atomic(value) && length(value) == nrow(x) && !anyNA(value)) {
    rows <- seq_along(value)
    value <- lapply(split(rows, value, drop = TRUE), function(test) list(rows[-test], test))
  }
  is_rows <- function(rows) is.numeric(rows) && isTRUE(all(rows >= 1 & rows == round(rows)))
  is_split <- function(split) {
    is.list(split) && length(split) == 2 && all(vapply(split, is_rows, NA))
  }
  if (!all(vapply(value, is_split, NA))) {
    refuse(
      "cv must be a number of folds, a fold for each of the ", nrow(x), " rows, an rsample ",
      "object, or a list of list(train, test) with row numbers from 1."
    )
  }
  lapply(unname(value), function(split) {
    if (setequal(names(split), c("train", "test"))) split <- split[c("train", "test")]
    lapply(unname(split), as_positions)
  })
}

read_error_cost <- function(value, x, name) {
  if (is.data.frame(value)) {
    value <- as.matrix(value)
  }
  if (!is.numeric(value) || !is.matrix(value) || is.null(dimnames(value))) {
    return(value)
  }
  record(
    "labelled",
    values = value + 0, rows = as_strings(rownames(value) %||% colnames(value)),
    columns = as_strings(colnames(value) %||% rownames(value))
  )
}

read_list <- function(value, x, name) {
  as.list(unname(value))
}

option_readers <- list(
  always = read_columns, blocks = read_blocks, cv = read_folds, hidden = read_list,
  tests = read_list, alpha = read_named, class_weight = read_named, costs = read_named,
  error_cost = read_error_cost
)
