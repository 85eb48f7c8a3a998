# Every request to Python passes through call_python(); dvcstat._bridge is its other end.

# Calls a function of the core, such as "screen" or "datasets.make_mixture".
core <- function(path, ...) {
  call_python(NULL, path, list(...))
}

# Calls a method of a fitted model, or reads an attribute; `path` may be dotted ("tree_.frame_").
ask <- function(object, path, ...) {
  with_classes(call_python(object, path, list(...), table_name = "newdata"), object)
}

# `verbose`, if among the arguments, stays in R, which draws the progress itself.
call_python <- function(owner, path, arguments, table_name = "x") {
  verbose <- arguments[["verbose"]] %||% FALSE
  if (!rlang::is_bool(verbose)) {
    refuse("verbose must be TRUE or FALSE; got ", listed(verbose), ".")
  }
  arguments[["verbose"]] <- NULL
  named <- nzchar(rlang::names2(arguments))
  reply <- reticulate::py_to_r(bridge()$call(
    to_python(owner), path, to_python(unname(arguments[!named])), as_mapping(arguments[named]),
    table_name, if (verbose) reticulate::r_to_py(progress_reporter(), convert = TRUE)
  ))
  for (problem in reply$warnings) {
    caution(problem$message, fields = problem["type"])
  }
  if (isTRUE(reply$error$type %in% c("ImportError", "ModuleNotFoundError"))) {
    refuse_import(reply$error$message)
  }
  if (!is.null(reply$error)) {
    refuse(reply$error$message, fields = reply$error[c("type", "traceback")])
  }
  from_python(reply$value)
}

# The layout of a fitted model in R. Raise it when older releases could not use a new object.
object_format <- 1L
n_live_models <- 8

# The Python object of a fitted model. Decoding takes longer than predicting, so the latest are
# kept; identical() finds them by address without reading their bytes.
live_model <- function(object) {
  if (isTRUE(object$format > object_format)) {
    refuse("This model was made by a newer dvcstat (format ", object$format, "). Upgrade dvcstat.")
  }
  if (!is.raw(object$model)) {
    refuse("This object has lost its `model` element, and cannot be used.")
  }
  for (entry in the$models) {
    if (identical(entry$bytes, object$model)) {
      return(entry$live)
    }
  }
  live <- reticulate::py_to_r(bridge()$revive(object$model))
  if (is.character(live)) {
    refuse(live)
  }
  remember(object$model, live)
}

remember <- function(bytes, live) {
  the$models <- utils::head(c(list(list(bytes = bytes, live = live)), the$models), n_live_models)
  live
}
