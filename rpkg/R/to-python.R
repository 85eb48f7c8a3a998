# reticulate's own conversions turn integer and logical NA into data, drop duplicate columns and
# lose levels. So only scalars, lists and bare arrays cross, in records that name their kind.

record <- function(.kind, ...) {
  structure(list(kind = .kind, ...), record = TRUE)
}

to_python <- function(value) {
  if (is.null(value) || isTRUE(attr(value, "record"))) {
    value
  } else if (inherits(value, "dvcstat_model")) {
    live_model(value)
  } else if (is.data.frame(value) || is.matrix(value) || isS4(value)) {
    as_table(value)
  } else if (is.list(value)) {
    if (is.null(names(value))) lapply(value, to_python) else as_mapping(value)
  } else if (!is.atomic(value)) {
    refuse("An option cannot be a ", class(value)[1], ".")
  } else if (length(value) == 1) {
    as_scalar(value)
  } else {
    as_scalars(unname(value))
  }
}

as_scalar <- function(value) {
  if (is.na(value)) {
    NaN
  } else if (is.logical(value)) {
    as.vector(value)
  } else if (is.numeric(value)) {
    if (value == round(value) && abs(value) < 2^31) as.integer(value) else as.double(value)
  } else {
    enc2utf8(as.character(value))
  }
}

as_scalars <- function(values) {
  # Masks and lists of names can be long, and most need no conversion one by one.
  if (length(values) < 2 || anyNA(values) || is.object(values) || is.double(values)) {
    lapply(values, as_scalar)
  } else if (is.character(values)) {
    as_strings(values)
  } else {
    as.vector(values)
  }
}

# Arrives as a list, whatever its length.
as_strings <- function(text) {
  strings <- if (!is.null(text)) enc2utf8(as.character(text))
  if (length(strings) == 1) list(strings) else strings
}

as_mapping <- function(values) {
  record(
    "mapping",
    keys = as_strings(rlang::names2(values)),
    values = if (is.list(values)) lapply(unname(values), to_python) else as_scalars(unname(values))
  )
}

as_doubles <- function(values) {
  array(as.double(values), length(values))
}

# Row or column numbers, which count from 0 when they arrive.
as_positions <- function(numbers) {
  record("positions", values = as_doubles(numbers))
}

# One value per row: a column, weights, groups or a response.
as_column <- function(values) {
  if (is.null(values)) {
    NULL
  } else if (is.factor(values)) {
    levels <- replace(levels(values), is.na(levels(values)), "<NA>")
    record(
      "factor",
      codes = level_codes(values), levels = as_strings(levels), ordered = is.ordered(values)
    )
  } else if (is.character(values)) {
    values <- factor(values, unique(values))
    record("text", codes = level_codes(values), levels = as_strings(levels(values)))
  } else if (is.numeric(values) || is.logical(values)) {
    record("numbers", values = as_doubles(values), whole = is.integer(values))
  } else if (inherits(values, c("Date", "POSIXt"))) {
    record("times", seconds = as_doubles(as.POSIXct(values)))
  } else {
    description <- paste("values of class", class(values)[1])
    record("opaque", description = description, n_rows = length(values))
  }
}

level_codes <- function(values) {
  codes <- as.integer(values)
  array(replace(codes, is.na(codes), 0L), length(codes))
}

as_table <- function(x) {
  table_record(tidy_table(x, "x"))
}

# `x` has been through tidy_table().
table_record <- function(x, names = colnames(x)) {
  names <- as_strings(names)
  if (isS4(x)) {
    return(record(
      "sparse",
      values = as_doubles(x@x), rows = as.array(x@i), pointers = as.array(x@p),
      shape = as.list(dim(x)), names = names
    ))
  }
  others <- list()
  positions <- integer()
  if (is.data.frame(x)) {
    columns <- unclass(x)
    plain <- is_plain(columns)
    positions <- which(!plain)
    others <- lapply(unname(columns[positions]), as_column)
    shape <- c(nrow(x), sum(plain))
    x <- as.double(unlist(columns[plain], use.names = FALSE))
    dim(x) <- shape
  }
  record("dense", values = x, names = names, others = others, positions = as.array(positions))
}

# Which columns are bare vectors of numbers.
is_plain <- function(columns) {
  lapply(columns, class) %in% c("numeric", "integer", "logical")
}

# A double matrix, a dgCMatrix, or a data frame whose columns are vectors.
tidy_table <- function(x, name) {
  if (isS4(x) && methods::is(x, "sparseMatrix")) {
    return(methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix"))
  }
  if (is.data.frame(x)) {
    return(flatten(x))
  }
  if (isS4(x) && methods::is(x, "Matrix")) {
    x <- as.matrix(x)
  }
  if (!is.matrix(x)) {
    refuse(
      name, " must be a data frame, matrix or sparse matrix with a row per case; got ",
      class(x)[1], ".", if (is.atomic(x)) " To keep one row or column, index with drop = FALSE."
    )
  }
  if (!is.numeric(x) && !is.logical(x)) {
    return(as.data.frame(unclass(x)))
  }
  if (is.object(x) || !is.double(x)) array(as.double(x), dim(x), dimnames(x)) else x
}

# Spreads columns that are themselves tables, as scale() and poly() make, naming them as R does.
flatten <- function(x) {
  columns <- as.list(x)
  nested <- !is_plain(columns)
  nested[nested] <- lengths(lapply(columns[nested], dim)) > 0
  if (any(nested)) {
    pieces <- lapply(seq_along(columns), function(j) columns[j])
    pieces[nested] <- Map(spread, columns[nested], names(columns)[nested])
    columns <- do.call(c, pieces)
  }
  new_frame(columns, nrow(x))
}

spread <- function(column, name) {
  if (length(dim(column)) != 2) {
    return(stats::setNames(list(column), name))
  }
  parts <- as.list(if (is.data.frame(column)) flatten(column) else as.data.frame(unclass(column)))
  suffixes <- if (is.null(colnames(column))) seq_along(parts) else names(parts)
  stats::setNames(parts, if (length(parts) == 1) name else paste(name, suffixes, sep = "."))
}

new_frame <- function(columns, n_rows) {
  structure(columns, class = "data.frame", row.names = .set_row_names(n_rows))
}

# The outcome of a classifier, with its classes in the order of its levels.
as_labels <- function(y) {
  classes <- as_classes(y)
  record(
    "labels",
    values = as_column(if (is.numeric(y)) y else as.character(classes)),
    codes = level_codes(classes), levels = as_strings(levels(classes))
  )
}

as_classes <- function(y) {
  if (is.factor(y)) factor(y, setdiff(levels(y), NA)) else factor(y)
}
