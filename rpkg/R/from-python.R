from_python <- function(value) {
  if (!is.list(value)) {
    return(value)
  }
  names <- if (!is.null(value$names)) as.character(value$names)
  switch(value$kind,
    vector = vector_from_python(value, names),
    list = stats::setNames(lapply(value$values, from_python), names),
    frame = frame_from_python(value, names),
    table = table_from_python(value, names),
    state = state_from_python(value)
  )
}

state_from_python <- function(value) {
  remember(value$bytes, value$live)
  state <- list(type = value$type, model = value$bytes, format = object_format)
  structure(state, class = "dvcstat_model")
}

vector_from_python <- function(value, names) {
  values <- as.vector(value$values)
  values[is.na(values)] <- NA
  levels <- as.character(value$levels)
  values <- switch(value$mode,
    factor = structure(as.integer(values), levels = levels, class = "factor"),
    character = levels[as.integer(values)],
    as.vector(values, value$mode)
  )
  dim(values) <- value$dim
  names(values) <- names
  values
}

frame_from_python <- function(value, names) {
  frame <- new_frame(stats::setNames(lapply(value$values, from_python), names), value$n_rows)
  extra <- from_python(value$attributes)
  for (name in names(extra)) {
    attr(frame, name) <- extra[[name]]
  }
  frame
}

table_from_python <- function(value, names) {
  values <- replace(value$values, is.na(value$values), NA)
  columns <- lapply(seq_along(names), function(j) values[, j])
  for (coded in value$factors) {
    columns[[coded$column]] <- factor(
      columns[[coded$column]] + 1, seq_along(coded$levels), coded$levels,
      ordered = coded$ordered
    )
  }
  new_frame(stats::setNames(columns, names), nrow(values))
}

# Gives a table's columns of classes the levels of the outcome, the empty ones included.
with_classes <- function(result, object) {
  if (is.data.frame(result) && !is.null(object$levels)) {
    for (name in intersect(names(result), c("truth", "predicted", "label", "decision"))) {
      result[[name]] <- as_outcome(result[[name]], object)
    }
  }
  result
}

as_outcome <- function(labels, object) {
  codes <- match(as.character(labels), enc2utf8(object$levels))
  factor(codes, seq_along(object$levels), object$levels, ordered = isTRUE(object$ordered))
}
