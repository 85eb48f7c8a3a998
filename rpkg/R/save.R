#' Exchange models with Python
#'
#' Within R, [saveRDS()] keeps a model whole. These functions use the file format of Python's
#' `dvcstat.save()` and `dvcstat.load()`, which holds no code and no training rows.
#'
#' The file does not hold a formula either. A model with terms such as `log(dose)` then needs a
#' column of that name in new data.
#'
#' @param object A fitted model.
#' @param path A file name.
#' @return `dvc_save()` gives `path`, invisibly, and `dvc_load()` the model.
#' @examples
#' path <- tempfile(fileext = ".dvc")
#' dvc_save(regression_tree(mpg ~ ., mtcars), path)
#' dvc_load(path)
#' @export
dvc_save <- function(object, path) {
  expect_model(object)
  core("save", object, path.expand(path))
  invisible(path)
}

#' @rdname dvc_save
#' @export
dvc_load <- function(path) {
  if (!utils::file_test("-f", path)) {
    refuse("There is no file ", listed(path), ".")
  }
  state <- core("load", path.expand(path))
  names <- ask(state, "schema_.names")
  named <- ask(state, "schema_.named") && !identical(names, paste0("V", seq_along(names)))
  is_classifier <- "dvcstat_classifier" %in% model_kinds[[state$type]]$class
  levels <- if (is_classifier) class_names(state)
  new_model(state, list(named = named, levels = levels))
}
